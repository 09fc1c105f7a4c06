import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import save

from reportgen.core.errors import InputError
from reportgen.networks.partial_weights import partial_hub_weights
from reportgen.networks.weights import WeightsUnavailableError, manual_path

TENSORS = {"big": torch.ones(500_000), "b": torch.arange(6.0).view(2, 3), "a": torch.arange(5.0).half()}
FILE = save(TENSORS, metadata={"format": "pt"})


def fetch():
    return partial_hub_weights("net", "lab/net", ["b", "a"])


def put_by_hand(content):
    path = manual_path("lab/net", "model.safetensors")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def test_only_the_named_tensors_travel_and_only_once(hub):
    hub.files["lab/net"] = FILE
    loaded = fetch().load()
    assert loaded.keys() == {"a", "b"}
    assert all(torch.equal(loaded[name], TENSORS[name]) for name in loaded)
    assert hub.sent < 1000
    hub.requests = 0
    fetch()
    assert hub.requests == 0


def test_the_record_is_the_same_whichever_way_the_tensors_came(hub):
    hub.files["lab/net"] = FILE
    by_ranges = fetch()
    by_ranges.path.unlink()
    hub.answers_ranges = False
    assert fetch().record == by_ranges.record
    by_ranges.path.unlink()
    put_by_hand(save(TENSORS | {"0": torch.zeros(7)}))
    hub.requests = 0
    assert fetch().record == by_ranges.record
    assert hub.requests == 0


def test_a_replaced_whole_file_is_not_served_stale(hub):
    put_by_hand(FILE)
    fetch()
    put_by_hand(save(TENSORS | {"b": torch.zeros(2, 3)}))
    assert not fetch().load()["b"].any()


def test_offline_the_message_names_the_file_and_its_place(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(WeightsUnavailableError, match=r"lab/net/resolve/main/model\.safetensors") as caught:
        fetch()
    assert str(manual_path("lab/net", "model.safetensors")) in str(caught.value)
    assert hub.requests == 0


@pytest.mark.parametrize(
    ("content", "changing", "cause"),
    [
        (None, False, "404"),
        (FILE[:-4], False, "cut short"),
        (b"<html>Sign in to this network</html>", False, "not a safetensors file"),
        (save({"a": TENSORS["a"]}), False, "no tensor b"),
        (FILE, True, "changed during the download"),
    ],
    ids=["absent", "truncated", "web page", "other tensors", "changing"],
)
def test_a_bad_download_leaves_nothing(hub, empty_cache, content, changing, cause):
    hub.files["lab/net"], hub.keeps_changing = content, changing
    with pytest.raises(WeightsUnavailableError, match=cause):
        fetch()
    assert not list(empty_cache.rglob("*.safetensors"))


def test_a_damaged_local_file_is_named(hub):
    put_by_hand(FILE[:1000])
    with pytest.raises(InputError, match=r"model\.safetensors cannot be used: it is cut short"):
        fetch()
