import pytest

from classifiers.learning.model import shorten_middle, terms_of


def test_terms_are_words_and_pairs_within_a_line():
    assert terms_of("GPUMemoryError\ndisk full") == {
        *("gpu", "memory", "error", "gpu memory", "memory error"),
        *("disk", "full", "disk full"),
    }


def test_a_stop_word_counts_only_in_a_pair():
    assert terms_of("out of memory") == {"out", "memory", "out of", "of memory"}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("lost 4096 bytes of a91f03c2", "lost 12 bytes of 77be01d9"),
        ("GET https://one.dev/a failed", "GET https://two.org/b?c=d failed"),
        ("cannot open /srv/one/data.bin", r"cannot open \Users\two\data.bin"),
    ],
)
def test_sizes_ids_and_folders_make_no_difference(one, other):
    assert terms_of(one) == terms_of(other)


def test_an_http_status_is_a_term():
    assert terms_of("status 503") - terms_of("status 404") == {"503", "status 503"}


def test_a_long_line_keeps_how_it_began_and_ended():
    short = shorten_middle(f"linker failed: {'-lfoo ' * 500}(killed)", 90)
    assert (len(short), short[:13], short[-8:]) == (90, "linker failed", "(killed)")
    assert shorten_middle("linker failed", 90) == "linker failed"
