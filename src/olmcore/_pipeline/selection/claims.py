"""Do the most relevant pixels, chosen without labels, say more about the digit than others?"""

from collections.abc import Iterator

import pandas as pd

from olmcore._engine.job import Job
from olmcore._pipeline.claim import Claim, qualitative, write_claims

_RIVALS = {"random": "random ones", "variable": "the most variable ones"}


def run(job: Job) -> None:
    write_claims(job.output("claims"), judge(job.read_table("subsets")))


def judge(subsets: pd.DataFrame) -> Iterator[Claim]:
    """Yield a claim for each rival, judged by the size at which relevance does worst."""
    excess = subsets["information"] - subsets["null_information"]
    means = excess.groupby([subsets["choice"], subsets["size"]]).mean()
    for rival, words in _RIVALS.items():
        lead = means["relevant"] - means[rival]
        yield qualitative(
            f"relevance.selection.beats_{rival}",
            f"The most relevant pixels say more about the digit than {words}, at each size",
            lead.min(),
            kind="trained",
            source="beyond",
            paper="not stated",
            measure="The least lead over all sizes, in nats above the null",
            at_least=0,
            reason="Once H[k] has peaked, the search adds pixels that are nearly always blank.",
            note=f"Ahead at {(lead > 0).sum()} of {len(lead)} sizes, by up to {lead.max():.2f}.",
        )
