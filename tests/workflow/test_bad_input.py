import pytest


def last_lines(output):
    return "\n".join(output.splitlines()[-4:])


def test_a_truncated_file_is_named_and_loses_nothing(project):
    before = project.contents()
    project.images.write_bytes(project.images.read_bytes()[:-2000])
    output = project.run(status=2)
    assert project.images.name in last_lines(output)
    assert "Traceback" not in output
    assert project.contents() == before


@pytest.mark.slow
def test_a_diverging_run_loses_nothing_and_never_passes_for_done(project):
    before = project.contents()
    for _ in range(2):
        output = project.run("--config", "rbm={experiments: {cd: {learning_rate: 1e6}}}", status=2)
        assert "experiment=cd n=4 seed=0: Training diverged" in last_lines(output)
        assert project.contents() == before


def test_a_misspelt_key_stops_before_any_job(project):
    before = project.contents()
    output = project.run("--config", "mnist={treshold: 300}", status=2)
    assert "mnist.treshold: there is no such key. Did you mean threshold?" in output
    assert "Traceback" not in output
    assert project.contents() == before


def test_non_binary_data_are_refused(project):
    (project.folder / "grey.csv").write_text("0,1,1\n1,0,7\n0,3,1\n")
    output = project.run(
        "--config", "datasets={grey: {path: grey.csv}}", targets=["results/data/grey.npz"], status=2
    )
    assert "grey.csv" in last_lines(output)
    assert not (project.results / "data/grey.npz").exists()
