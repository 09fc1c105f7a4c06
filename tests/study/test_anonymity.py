from tests.study.simulated import liking, make_study, write_votes
from tests.support import snapshot


def test_no_name_of_a_file_or_folder_of_one_rater_is_published(measure, cli):
    study = make_study()
    for path in ("alice.json", "votes/Alice B.txt", "alice2/votes-0123abcd.json"):
        write_votes(study, path, liking("bright", "dark"))
    results = measure(votes=["alice.json", "votes/Alice B.txt", "alice2"], site=True)
    assert next(results.select("bright", "preferred")).n == 180
    assert not [name for name, content in snapshot("report").items() if b"alice" in content.lower()]
    assert cli("verify", "--recompute").exit_code == 0
