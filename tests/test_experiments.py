import gzip
import http.server
import io
import os
import re
import struct
import subprocess
import sys
import threading
import time
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ads.io.pieces import Piece
from experiments import celeba, mnist, rivals
from experiments.sweep import sweep
from tests.conftest import ROOT, python


def test_a_killed_sweep_repeats_nothing_and_refuses_other_settings(tmp_path):
    ran = []

    def square(n):
        if n == 2 and "died" not in ran:
            ran.append("died")
            raise KeyboardInterrupt
        ran.append(n)
        return {"value": np.array([n * n])}

    pieces = [Piece(f"p{n}", square, (n,), [n]) for n in range(4)]
    with pytest.raises(KeyboardInterrupt):
        sweep(pieces, tmp_path)
    assert [arrays["value"][0] for arrays in sweep(pieces, tmp_path)] == [0, 1, 4, 9]
    assert ran == [0, 1, "died", 2, 3]
    with pytest.raises(ValueError, match="other settings"):
        sweep([Piece("p0", square, (5,), [5])], tmp_path)


def test_a_cluster_that_loses_a_worker_gives_the_same_table(tmp_path, digits):
    from distributed import Client, LocalCluster

    np.save(tmp_path / "digits.npy", digits)
    words = f"--data {tmp_path}/digits.npy --count 1 --pixels 20 40 --columns 8 --paper-prior mnist"
    words = [*words.split(), "--paper-steps", "4", "--paper-particles", "2", "--out"]
    mnist.main([*words, str(tmp_path / "here")])
    assert "| ADS, as published |  | 0.019 |" in (tmp_path / "here/table.md").read_text()
    assert (tmp_path / "here/figure-4.png").exists() and (
        tmp_path / "here/figure-7-fast.png"
    ).exists()

    with LocalCluster(
        n_workers=0, host="127.0.0.1", processes=True, dashboard_address=None
    ) as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads", "1"]
        command += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
        env = os.environ | {"PYTHONPATH": str(ROOT)}
        workers = [subprocess.Popen(command, env=env, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(address) as client:
                client.wait_for_workers(2, timeout=120)
            arguments = [*words, str(tmp_path / "there"), "--scheduler", address]
            run = threading.Thread(target=mnist.main, args=(arguments,), daemon=True)
            run.start()
            while run.is_alive() and not list(tmp_path.glob("there/pieces/[!.]*")):
                time.sleep(0.02)
            workers[0].kill()
            assert not (tmp_path / "there/table.csv").exists()
            run.join(300)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert (tmp_path / "there/table.csv").read_text() == (tmp_path / "here/table.csv").read_text()


def test_photographs_from_a_folder(tmp_path, rng):
    for i in range(2):
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype="u1")).resize((64, 64)).save(
            tmp_path / f"{i}.png"
        )
    words = f"--data {tmp_path} --out {tmp_path}/out --count 1 --budgets 200 --no-lpips --only fast"
    celeba.main([*words.split(), "--prior", "cats"])
    table = (tmp_path / "out/table.md").read_text()
    assert "not CelebA results" in table and "27.954 (0.026)" in table and "Table 9" in table
    assert (tmp_path / "out/figure-5.png").exists()


def test_rivals_and_loupe(tmp_path, digits, head):
    from ads.ops.fourier import to_kspace
    from experiments.evaluation import Row
    from experiments.loupe import score_loupe, train_loupe

    np.save(tmp_path / "digits.npy", digits)
    words = f"--data {tmp_path}/digits.npy --train-data {tmp_path}/digits.npy --count 1 --slices 0"
    rivals.main([*words.split(), "--out", str(tmp_path), "--only", "^default$|greedy|GAS"])
    assert "| GAS policy | 100 | 1 |" in (tmp_path / "table.md").read_text()

    train_loupe(np.abs(head)[None], 16, 8, tmp_path / "loupe")
    row = Row("LOUPE", "kspace-lines", 16, "brain-mri", score_loupe, {"file": tmp_path / "loupe"})
    scores = score_loupe(row, to_kspace(head)[None, None], [0])
    assert scores["mask"].sum() == 16 * 64 and scores["mask"][0, 0, 32] and scores["ssim"] > 50


TFDS = """
import sys, numpy as np, tensorflow_datasets as tfds
from tensorflow_datasets.datasets.celeb_a import celeb_a_dataset_builder as celeb_a
from tensorflow_datasets.image_classification import mnist
from experiments.data import load_images

tfds.core.utils.gcs_utils._is_gcs_disabled = True
tfds.core.download.download_manager.DownloadManager._register_or_validate_checksums = (
    lambda self, path, **_: path
)
url = mnist.MNIST.URL = sys.argv[1]
mnist._TRAIN_EXAMPLES = mnist._TEST_EXAMPLES = 10
for name in ("IMG_ALIGNED_DATA", "EVAL_LIST", "LANDMARKS_DATA", "ATTR_DATA", "IDENTITY_DATA"):
    setattr(celeb_a, name, url + name + (".zip" if "IMG" in name else ""))
digits, faces = load_images("mnist", "test", "tfds"), load_images("celeba", "test")
np.savez(sys.argv[2], digits=digits, faces=faces)
"""


def test_the_real_tensorflow_datasets_path(tmp_path, digits):
    """Tiny files in the originals' formats, from a server on this machine."""
    from tensorflow_datasets.datasets.celeb_a import celeb_a_dataset_builder as builder

    served, small = tmp_path / "served", digits[:, :28, :28]
    served.mkdir()
    for split in ("train", "t10k"):
        images = struct.pack(">4i", 2051, 10, 28, 28) + small.tobytes()
        (served / f"{split}-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
        labels = struct.pack(">2i", 2049, 10) + bytes(10)
        (served / f"{split}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(labels))
    names = [f"{i}.jpg" for i in range(3)]
    with zipfile.ZipFile(served / "IMG_ALIGNED_DATA.zip", "w") as archive:
        for i, name in enumerate(names):
            Image.new("RGB", (178, 218), (100 * i, 0, 0)).save(jpeg := io.BytesIO(), "jpeg")
            archive.writestr(f"img_align_celeba/{name}", jpeg.getvalue())
    for file, columns in (
        ("LANDMARKS_DATA", builder.LANDMARK_HEADINGS),
        ("ATTR_DATA", builder.ATTR_HEADINGS),
    ):
        lines = ["3", " ".join(columns), *(name + " 1" * len(columns) for name in names)]
        (served / file).write_text("\n".join(lines) + "\n")
    for file in ("EVAL_LIST", "IDENTITY_DATA"):
        (served / file).write_text("".join(f"{name} {i}\n" for i, name in enumerate(names)))

    handler = partial(http.server.SimpleHTTPRequestHandler, directory=served)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        python(
            "-c",
            TFDS,
            url,
            tmp_path / "out",
            TFDS_DATA_DIR=str(tmp_path / "tfds"),
            no_proxy="127.0.0.1",
        )
        server.shutdown()
    loaded = np.load(Path(tmp_path, "out.npz"))
    assert {image.tobytes() for image in loaded["digits"]} == {image.tobytes() for image in small}
    assert (
        loaded["faces"].shape == (1, 128, 128, 3)
        and abs(int(loaded["faces"][0, 9, 9, 0]) - 200) < 4
    )


def test_the_speed_tables(tmp_path):
    from experiments import speed

    speed.main(["--only", "gpu|entry", "--entries", "run", "--out", str(tmp_path)])
    table = (tmp_path / "table.md").read_text()
    assert re.search(r"\| run \| 32 \| 1 \| [\d.]+ \+ [\d.]+ \+ [\d.]+ s, .* GB, \d+% \|", table)


def test_the_gpu_check_runs(tmp_path, digits, monkeypatch):
    """On whatever device there is, under another name."""
    from experiments import speed

    monkeypatch.setattr("ads.ops.backend.devices", lambda: ["gpu:0"])
    monkeypatch.setattr(speed, "training_rate", lambda images: 1.0)
    np.save(tmp_path / "x.npy", digits[:2])
    speed.main(["--only", "gpu", "--data", str(tmp_path / "x.npy"), "--out", str(tmp_path)])
    table = (tmp_path / "table.md").read_text()
    assert "| 2 digits |" in table and "frames a second" in table


def test_an_experiment_refuses_options_that_it_would_ignore():
    from experiments import radar

    with pytest.raises(SystemExit):
        radar.main(["--data", "mine.npy"])
