import shutil


def test_the_scheduler_wakes_only_when_a_job_ends(project):
    shutil.rmtree(project.results)
    output = project.run("--verbose", "--cores", "1")
    assert 0 < output.count("Resources before job selection") <= output.count("Finished jobid")


def test_a_chosen_rate_limit_is_kept(project):
    (project.results / "figures/relevance_fig9.png").unlink()
    assert "'_job_count': 7" in project.run("--verbose", "--max-jobs-per-timespan", "7/1s")
