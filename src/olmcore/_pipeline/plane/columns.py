"""The columns of the table rbm_plane. docs/reference/tables.md says what they mean."""

from olmcore._pipeline.rbm.columns import OF_THE_NULL

MEASURES = (
    "method",
    "resolution",
    "resolution_error",
    "relevance",
    "relevance_error",
    "ideal_relevance",
    "log_z",
    "log_z_error",
    "log_z_lower",
    "log_z_upper",
    "converged",
)

COLUMNS = (
    *("experiment", "n_hidden", "seed", "epoch", "delta"),
    *MEASURES,
    *(f"null_{name}" for name in OF_THE_NULL),
    "log_likelihood",
    "held_out_log_likelihood",
)
