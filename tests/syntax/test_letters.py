import pytest

from se_symbolic.syntax.notation import Use, notation, read_letter


@pytest.mark.parametrize(
    "wish", [r"\mathcal{E}", r"\tilde{\xi}", r"\bar{u}", r"\tilde{\tau}^2", r"\tilde{d}_f", "s"]
)
def test_our_letters_are_those_that_the_reader_finds(wish):
    assert notation([Use("name", (wish,))], {}).letters["name"] == read_letter(wish, "name")
