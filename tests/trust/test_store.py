import stat

import pytest

from earmark import files, parallel
from earmark.drills.scratch import overwrite
from earmark.errors import DigestError, InputError
from earmark.project import Project
from earmark.trust.keys import CURATOR, PIPELINE, Keyring
from earmark.trust.ledger import Ledger
from earmark.trust.memo import Memo
from earmark.trust.store import Store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def test_an_object_is_read_only_and_never_written_twice(store):
    path = store.path(store.put(b"abc"))
    before = path.stat()
    assert path.name == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
    assert not before.st_mode & 0o222
    store.put(b"abc")
    assert (path.stat().st_ino, path.stat().st_ctime_ns) == (before.st_ino, before.st_ctime_ns)


def test_a_damaged_object_is_never_returned_and_is_kept_as_evidence(store):
    digest = store.put(b"abc")
    overwrite(store.path(digest), b"abd")
    assert store.get(digest) is None
    assert store.damaged(1) == [store.path(digest)]
    store.put(b"abc")
    assert store.get(digest) == b"abc"
    assert [path.read_bytes() for path in (store.folder / "damaged").iterdir()] == [b"abd"]


def test_only_a_hash_names_an_object(store):
    with pytest.raises(DigestError):
        store.get("../format")


def test_a_store_of_a_later_format_is_refused(store):
    files.write(store.folder / "format", b"earmark store 2\n")
    with pytest.raises(DigestError, match="Upgrade"):
        Store(store.folder)


def test_a_memo_answers_only_for_its_own_key_and_a_known_signer(store, tmp_path):
    memo = Memo(store, Ledger(Project(tmp_path, tmp_path / "home")))
    memo.put({"seed": 0}, b"zero")
    (zero,) = (store.folder / "memo").iterdir()
    memo.put({"seed": 1}, b"one")
    (one,) = set((store.folder / "memo").iterdir()) - {zero}
    assert memo.get({"seed": 1}) == b"one"
    one.write_bytes(zero.read_bytes())
    assert memo.get({"seed": 1}) is None
    assert Memo(store, Ledger(Project(tmp_path, tmp_path / "other"))).get({"seed": 0}) is None


def test_secrets_are_for_their_owner_alone(tmp_path):
    ring = Keyring(tmp_path / "home")
    assert ring.signer(CURATOR).key.id != ring.signer(PIPELINE).key.id
    assert stat.S_IMODE(ring.folder.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in ring.folder.iterdir()} == {0o600}


def test_jobs_that_race_to_make_a_key_share_one(tmp_path):
    made = parallel.in_threads(lambda _: Keyring(tmp_path).signer(PIPELINE).key.id, range(8), 8)
    assert set(made) == set(Keyring(tmp_path).public_keys()) == {made[0]}


def test_an_absent_secret_is_not_silently_replaced(tmp_path):
    ring = Keyring(tmp_path)
    ring.signer(CURATOR)
    (ring.folder / "curator.key").unlink()
    with pytest.raises(InputError, match="not on this machine"):
        ring.signer(CURATOR)
