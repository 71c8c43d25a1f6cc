import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.trust import manifest, merkle
from earmark.trust.manifest import Sample

LEAVES = "", "00", "10", "2021", "3031", "40414243", "5051525354555657"
samples = st.builds(Sample, *[st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]))] * 5)


def test_root_of_the_certificate_transparency_test_leaves():
    leaves = map(bytes.fromhex, [*LEAVES, "606162636465666768696a6b6c6d6e6f"])
    assert merkle.root(leaves) == "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328"


@pytest.mark.parametrize("size", range(1, 34))
def test_every_leaf_is_proved_and_no_damaged_proof_holds(size):
    leaves = [b"leaf %d" % index for index in range(size)]
    root = merkle.root(leaves)
    for index, leaf in enumerate(leaves):
        path = merkle.prove(leaves, index)
        assert len(path) <= (size - 1).bit_length()
        assert merkle.check(leaf, index, size, path, root)
        assert not merkle.check(b"other", index, size, path, root)
        assert not merkle.check(leaf, index, size, [*path, root], root)
        for other in {-1, index ^ 1, size}:
            assert not merkle.check(leaf, other, size, path, root)
        for at in range(len(path)):
            assert not merkle.check(leaf, index, size, [*path[:at], root, *path[at + 1 :]], root)
            assert not merkle.check(leaf, index, size, path[:at], root)


def test_moving_a_character_between_fields_changes_the_leaf():
    assert Sample("ab", "c", "", "", "").leaf() != Sample("a", "bc", "", "", "").leaf()


@given(st.lists(samples, min_size=1, max_size=8, unique_by=lambda s: s.id), st.randoms())
def test_a_manifest_reads_back_and_has_one_root_in_any_order(listed, random):
    if any(sample.group is None for sample in listed):  # A manifest is of one version.
        listed = manifest.without_groups(listed)
    shuffled = random.sample(listed, len(listed))
    assert manifest.load(manifest.dump(shuffled)) == sorted(listed)
    assert manifest.root(shuffled) == manifest.root(listed)
