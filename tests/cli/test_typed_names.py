import pytest

ANN, BOB, CAT = "Ann Lee (Red)", "Bob Lee (Blue)", "Cat O'Day 5"


@pytest.fixture
def model(command, tmp_path):
    (tmp_path / "votes.txt").write_text(f"{ANN} > {BOB} > {CAT}\n" * 3 + f"{CAT} > {ANN} = {BOB}\n")
    command("train", tmp_path / "votes.txt", "--out", tmp_path / "model")
    return tmp_path / "model"


def test_words_of_a_name_give_the_answer_of_the_whole_name(command, model):
    short = command("query", model, "lee, ann", "o'day", "--given", "red > BOB")
    assert short.out == command("query", model, ANN, CAT, "--given", f"{ANN} > {BOB}").out
    assert f'Taking "BOB" as "{BOB}".' in short.err


@pytest.mark.parametrize(
    ("typed", "said"),
    [("lee", f'fits 2 items: "{ANN}", "{BOB}"'), ("5", "Its items are"), ("An", "not an item"), ("A.*", "not an item")],
)
def test_a_doubtful_name_is_refused(command, model, typed, said):
    assert said in command("query", model, typed, CAT, status=2).err


def test_programs_must_give_whole_names(command, model):
    assert f'Did you mean "{ANN}"' in command("query", model, "ann", CAT, "--json", status=2).err


def test_a_condition_is_stated_with_its_ties(command, model):
    assert "tied in 25% of rankings" in command("query", model, ANN, CAT, "--given", "ann > bob").out
    assert command("query", model, ANN, BOB, "--given", "ann > cat").out.startswith(f"Given: {ANN} > {CAT}\n\n")


def test_retraining_names_the_key_for_a_flag(command, tmp_path):
    (tmp_path / "votes.txt").write_bytes("caf\xe9 > tea\n".encode("latin-1"))
    (tmp_path / "retrain.toml").write_text('inputs = ["votes.txt"]\nstore = "store"\n')
    assert "set encoding under [read]" in command("retrain", "--config", tmp_path / "retrain.toml", status=2).err


def test_explain_and_report_take_short_names_too(command, model, tmp_path):
    assert command("explain", model, "ann", "bob").out == command("explain", model, ANN, BOB).out
    said = command("report", model, "--out", tmp_path / "r.html", "--no-evaluate", "--items", "ann", "bob").err
    assert f'Taking "bob" as "{BOB}".' in said
