import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ads
from ads.io.masks import read_masks
from ads.io.read import read_sources
from ads.tasks.discovery.search import STRATEGIES

FEW = {"steps": 6, "particles": 2}


@pytest.fixture(scope="module")
def strokes(digits):
    return digits > 127


def test_the_default_lies_between_the_blind_searches_and_the_oracle(mnist, digits, strokes):
    rates = {
        policy: ads.discover(
            mnist, digits, strokes, 2, 32, policy=policy, seed=range(10)
        ).success.mean()
        for policy in ("random", "neighbour", "joint", "oracle")
    }
    assert list(rates.values()) == sorted(rates.values()), rates
    cells = np.sort(strokes.reshape(10, 16, 2, 16, 2).mean((2, 4)).reshape(10, -1))
    best = cells[:, -32:].sum(1) / np.minimum(32, (cells > 0).sum(1))
    assert rates["oracle"] == pytest.approx(best.mean())


@pytest.mark.parametrize("policy", STRATEGIES)
def test_unmeasured_labels_and_pixels_are_never_read(mnist, digits, strokes, policy):
    options = {"cell": 4, "budget": 12, "policy": policy, **FEW}
    result = ads.discover(mnist, digits[0], strokes[0], **options)
    image, mask = np.where(result.mask, digits[0], 255 - digits[0]), strokes[0] == result.mask
    changed = ads.discover(mnist, image, mask, **options)
    assert len(set(result.order)) == 12
    for name in ("order", "fractions", "mean"):
        np.testing.assert_array_equal(getattr(changed, name), getattr(result, name))


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_ask_and_tell_with_cells_off_limits(mnist, digits, strokes, preset):
    closed = np.zeros((32, 32), bool)
    closed[:, :13] = True
    options = {"budget": 10, "policy": "diffatd", "preset": preset, "off_limits": closed, **FEW}
    search = ads.Discovery(mnist, **options)
    with pytest.raises(ads.InputError, match="out of turn"):
        search.tell([0], 0)
    while not search.done:
        request = search.ask()
        pixels, fraction = digits[0][request.mask], strokes[0][request.mask].mean()
        for bad in ((pixels, 1.5), (pixels, np.nan), (pixels[1:], fraction)):
            with pytest.raises(ads.InputError):
                search.tell(*bad)
        search.tell(pixels, fraction)
    result = search.result()
    assert (result.order % 8 >= 4).all() and result._repr_png_().startswith(b"\x89PNG")
    np.testing.assert_array_equal(
        result.order, ads.discover(mnist, digits[0], strokes[0], **options).order
    )


def test_kappa_follows_its_schedule(mnist, digits, strokes):
    kappas = []

    def spy(evidence):
        kappas.append(evidence.kappa)
        return STRATEGIES["random"](evidence)

    ads.discover(mnist, digits[0], strokes[0], budget=4, policy=spy, alpha=0.5, **FEW)
    assert kappas == pytest.approx([1, 1 / 3, 0, 0])


def test_the_reward_model_learns_and_carrying_it_helps(mnist, digits, strokes):
    reward, options = ads.RewardModel(), {"cell": 2, "budget": 16, "policy": "greedy", "steps": 16}
    carried = ads.discover(mnist, digits, strokes, reward=reward, **options)
    assert reward(np.ones(4)) > 0.8 and reward(-np.ones(4)) < 0.2
    assert carried.success.mean() > ads.discover(mnist, digits, strokes, **options).success.mean()


def test_no_target_and_wrong_masks(mnist, digits, strokes):
    assert ads.discover(mnist, digits[0], 0 * digits[0], budget=5, **FEW).success == 0
    with pytest.raises(ads.InputError, match="mask of its size"):
        ads.discover(mnist, digits[0], strokes[0, 1:], budget=5)
    with pytest.raises(ads.InputError, match="--class"):
        ads.discover(mnist, digits[0], digits[0] // 64, budget=5)


def test_masks_as_people_save_them(tmp_path, strokes):
    mask = strokes[0]
    labels = np.where(mask, 2, np.indices(mask.shape)[0] % 2).astype("u1")
    colours = np.uint8([[255, 255, 255], [0, 90, 0], [60, 16, 152]])

    def paletted(indices):
        picture = Image.fromarray(indices)
        picture.putpalette(colours.tobytes())
        return picture

    forms = {
        "ones.png": (Image.fromarray(mask.astype("u1")), None),
        "white.png": (Image.fromarray(mask * np.uint8(255)).convert("RGBA"), None),
        "white.jpg": (Image.fromarray(mask * np.uint8(255)), None),
        "palette.png": (Image.fromarray(mask[..., None] * np.uint8([200, 0, 0])).quantize(2), None),
        "on-white.png": (paletted(mask.astype("u1")), "1"),
        "labels.png": (Image.fromarray(labels), "2"),
        "indices.png": (paletted(labels), "2"),
        "colours.png": (Image.fromarray(colours[labels]), "#3c1098"),
    }
    for name, (picture, chosen) in forms.items():
        picture.save(tmp_path / name)
        np.testing.assert_array_equal(read_masks([tmp_path / name], chosen)[0], mask, name)
        if chosen:
            with pytest.raises(ads.InputError, match="--class"):
                read_masks([tmp_path / name])


def test_the_command_the_demo_and_the_experiment(cli, digits, strokes):
    from experiments import discovery

    for folder, stack in (("images", digits[:2]), ("masks", strokes[:2] & [[[True]], [[False]]])):
        Path(folder).mkdir()
        for i, picture in enumerate(stack):
            Image.fromarray(picture).save(f"{folder}/{i}.png")
    words = ["images", "--targets", "masks", "--prior", "mnist"]
    assert cli("discover", *words, "--budget", 8, "--carry", "--out", "out") == (0, "")
    summary, result = json.loads(Path("out/summary.json").read_text()), np.load("out/result.npz")
    assert summary["scenes_with_targets"] == 1 and result["order"].shape == (2, 8)
    assert summary["metrics"]["success_rate"] == pytest.approx(result["success"][0])
    assert Image.open("out/acquisition.gif").n_frames == 9
    assert cli("demo", "discover")[0] == 0 and Path("results/demo-1/result.png").exists()
    discovery.main(["--data", *words, "--budgets", "8", "--only", "joint|alpha", "--out", "table"])
    assert "| diffatd, alpha 5 | 1 |" in Path("table/table.md").read_text()


def test_masks_pair_with_images_by_name(tmp_path):
    for i, name in enumerate(("a", "a_2")):
        for file in (f"images/{name}.png", f"masks/{name}_mask.png"):
            (tmp_path / file).parent.mkdir(exist_ok=True)
            Image.fromarray(np.eye(4, k=i, dtype=bool)).save(tmp_path / file)
    images = list(read_sources([tmp_path / "images"]))
    assert read_masks([tmp_path / "masks"], None, images).sum((1, 2)).tolist() == [4, 3]
    (tmp_path / "masks/a_2_mask.png").rename(tmp_path / "masks/b_mask.png")
    with pytest.raises(ads.InputError, match="a_2 has no mask"):
        read_masks([tmp_path / "masks"], None, images)
    with pytest.raises(ads.InputError, match="they hold 255"):
        read_masks([tmp_path / "masks"], "7")


def test_resizing_a_scene_keeps_its_targets_area(mnist):
    mask = np.zeros((64, 64), bool)
    mask[16:32, 16:32] = True
    options = {"budget": 16, "policy": "oracle", "off_limits": mask[::-1], **FEW}
    result = ads.discover(mnist, mask * np.uint8(255), mask, **options)
    assert (result.success, result.target_cells) == (1, 4) and not result.mask[16:24, 8:16].any()
