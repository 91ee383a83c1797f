import re
import shutil

import pytest


def planned(output):
    """The rules that a dry run would start."""
    return set(re.findall(r"^(?:local)?rule (\w+):", output, re.MULTILINE))


def test_a_second_run_does_nothing_even_after_a_touch_and_a_retyped_number(project):
    project.images.touch()
    output = project.run("--config", "rbm={experiments: {cd: {learning_rate: 1e-1}}}")
    assert "Nothing to be done" in output
    assert project.ran == set()


def test_one_more_size_or_seed_runs_only_the_new_machines(project):
    project.run("--config", "rbm={experiments: {cd: {hidden: [4, 6]}, pcd: {seeds: [0, 1]}}}")
    assert {job for job in project.ran if job.startswith(("rbm.", "data."))} - {"rbm.limits"} == {
        "rbm.train cd 6 0",
        "rbm.spectrum cd 6 0",
        "rbm.digits cd 6 0",
        "rbm.train pcd 5 1",
        "rbm.sample pcd 5 1",
        "rbm.tables",
        "rbm.draw_relevance_fig9",
    }
    first, second = sorted((project.results / "models/pcd").glob("*.npz"))
    assert first.read_bytes() != second.read_bytes()


def test_editing_plotting_code_redraws_and_retrains_nothing(project):
    project.edit("plots/_style.py", "\nEDITED = True\n")
    project.run()
    assert project.ran == {"rbm.draw_relevance_fig9"}


def test_editing_a_kernel_reruns_what_uses_it(project):
    # Dry runs, since a real one would have to compile the copy.
    project.edit("ising/_kernels/_exchange_kernel.c", "\n/* edited */\n")
    assert not planned(project.run("--dry-run")) & {"rbm_train", "rbm_sample", "rbm_spectrum"}

    project.edit("rbm/_kernels/_gibbs_kernel.c", "\n/* edited */\n")
    rules = planned(project.run("--dry-run"))
    assert {"rbm_sample", "rbm_tables"} <= rules
    assert "reduce_mnist" not in rules


def test_editing_a_kernels_header_reruns_training(project):
    project.edit("rbm/_kernels/_sparse_rows.h", "\n/* edited */\n")
    rules = planned(project.run("--dry-run"))
    assert {"rbm_train", "rbm_spectrum"} <= rules
    assert "reduce_mnist" not in rules


@pytest.mark.slow
def test_a_run_from_nothing_on_one_core_gives_the_same_bytes(project):
    before = project.contents()
    shutil.rmtree(project.results)
    project.run("--cores", "1")
    assert project.contents() == before


@pytest.mark.slow
def test_a_run_prints_a_line_for_each_job_and_keeps_the_rest_in_its_log(project):
    (project.results / "figures/relevance_fig9.png").unlink()
    assert project.run().splitlines()[2:] == [
        "[1/2] rule draw_relevance_fig9",
        "[2/2] rule relevance_fig9",
        f"The results are in {project.results}",
    ]
    assert "Finished jobid" in max(project.folder.glob(".snakemake/log/*")).read_text("utf-8")
    (project.results / "figures/relevance_fig9.png").unlink()
    assert "Finished jobid" in project.run("--verbose")


@pytest.mark.slow
def test_a_run_that_stops_early_promises_no_report(project):
    shutil.rmtree(project.results)
    output = project.run("--until", "reduce_mnist", targets=())
    assert output.splitlines()[-1] == f"The results are in {project.results}"
