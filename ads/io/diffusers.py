"""Pixel models of Hugging Face diffusers (`UNet2DModel`), run in Keras on any backend."""

import json
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import keras
import numpy as np
import safetensors.numpy
from keras import ops

from ads import limits
from ads.errors import InputError, lookup, reading, require
from ads.ops.backend import Tensor
from ads.priors.base import Prior
from ads.priors.statistics import Statistics

WEIGHTS = "diffusion_pytorch_model.safetensors"
BLOCKS = {"DownBlock2D", "AttnDownBlock2D", "UpBlock2D", "AttnUpBlock2D"}
SUPPORTED = {
    "_class_name": "UNet2DModel",
    "act_fn": "silu",
    "time_embedding_type": "positional",
    "resnet_time_scale_shift": "default",
    "downsample_type": "conv",
    "upsample_type": "conv",
    "mid_block_type": "UNetMidBlock2D",
    "mid_block_scale_factor": 1,
    "center_input_sample": False,
    "attn_norm_num_groups": None,
    "class_embed_type": None,
    "num_class_embeds": None,
}
# The settings that are honoured, or that change only training.
UNET_KEYS = set(SUPPORTED) | {
    *("sample_size", "in_channels", "out_channels", "down_block_types", "up_block_types"),
    *("block_out_channels", "layers_per_block", "downsample_padding", "attention_head_dim"),
    *("norm_num_groups", "norm_eps", "freq_shift", "flip_sin_to_cos", "time_embedding_dim"),
    *("add_attention", "dropout", "num_train_timesteps"),
}
# The names of a scheduler's other settings that change the model, with their neutral values.
NEUTRAL = {"snr_shift_scale": 1, "timestep_type": "discrete", "use_flow_sigmas": False}
SCHEDULERS = (
    *("DDPM", "DDIM", "PNDM", "DEIS", "UniPC", "DPMSolver", "KDPM2", "LMSDiscrete"),
    *("EulerDiscrete", "EulerAncestralDiscrete", "HeunDiscrete", "RePaint", "SASolver"),
)
# As diffusers has it, so that a step with no signal left has a finite noise level.
LEAST_SIGNAL = 2.0**-24
OLD_NAMES = {
    ".query.": ".to_q.",
    ".key.": ".to_k.",
    ".value.": ".to_v.",
    ".proj_attn.": ".to_out.0.",
}
# x from the noisy x_t = a u and the network's output, where a^2 = 1 / (1 + s^2).
PREDICTIONS = {
    "epsilon": lambda u, s, out: u - s * out,
    "v_prediction": lambda u, s, out: u / (1 + s**2) - s * ops.rsqrt(1 + s**2) * out,
    "sample": lambda u, s, out: out,
}


@dataclass(eq=False, kw_only=True)
class DiffusersPrior(Prior):
    """`schedule` is the noise level of each of the model's time steps."""

    weights: dict[str, Any]
    config: dict[str, Any]
    schedule: np.ndarray
    prediction: str

    @property
    def variables(self) -> list[Any]:
        return list(self.weights.values())

    def denoise(self, noisy: Tensor, level: Tensor) -> Tensor:
        logs = np.log(self.schedule).astype("f")
        passed = ops.divide(ops.subtract(ops.log(level), logs[:-1]), np.diff(logs))
        time = ops.sum(ops.clip(passed, 0, 1))
        output = self.unet(noisy * ops.rsqrt(1 + level**2), time)
        return PREDICTIONS[self.prediction](noisy, level, output)

    def unet(self, x: Tensor, time: Tensor) -> Tensor:
        half = self.config["block_out_channels"][0] // 2
        speeds = 1e4 ** (-np.arange(half) / (half - self.config.get("freq_shift", 0)))
        angles = ops.multiply(time, speeds.astype("f"))[None]
        waves = [ops.sin(angles), ops.cos(angles)]
        waves = waves[::-1] if self.config.get("flip_sin_to_cos", True) else waves
        embedding = ops.silu(self._layer("time_embedding.linear_1", ops.concatenate(waves, -1)))
        embedding = ops.silu(self._layer("time_embedding.linear_2", embedding))

        def unit(block: str, i: int, x: Tensor) -> Tensor:
            x = self._residual(f"{block}.resnets.{i}", x, embedding)
            attends = f"{block}.attentions.{i}.to_q.weight" in self.weights
            return self._attention(f"{block}.attentions.{i}", x) if attends else x

        stages, depth = len(self.config["block_out_channels"]), self.config["layers_per_block"]
        skips = [self._layer("conv_in", x)]
        for stage in range(stages):
            for i in range(depth):
                skips.append(unit(f"down_blocks.{stage}", i, skips[-1]))
            if stage < stages - 1:
                skips.append(self._layer(f"down_blocks.{stage}.downsamplers.0.conv", skips[-1], 2))
        x = unit("mid_block", 1, unit("mid_block", 0, skips[-1]))
        for stage in range(stages):
            for i in range(depth + 1):
                x = unit(f"up_blocks.{stage}", i, ops.concatenate([x, skips.pop()], -1))
            if stage < stages - 1:
                x = ops.repeat(ops.repeat(x, 2, axis=1), 2, axis=2)
                x = self._layer(f"up_blocks.{stage}.upsamplers.0.conv", x)
        return self._layer("conv_out", ops.silu(self._norm("conv_norm_out", x)))

    def _layer(self, name: str, x: Tensor, stride: int = 1) -> Tensor:
        kernel, bias = self._pair(name)
        if len(kernel.shape) == 2:
            return ops.matmul(x, kernel) + bias
        edge = kernel.shape[0] // 2
        pad = (edge * (stride == 1 or self.config.get("downsample_padding", 1)), edge)
        x = ops.pad(x, [(0, 0), pad, pad, (0, 0)])
        return ops.conv(x, kernel, stride, "valid", data_format="channels_last") + bias

    def _norm(self, name: str, x: Tensor) -> Tensor:
        (scale, shift), groups = self._pair(name), self.config.get("norm_num_groups", 32)
        grouped = ops.reshape(x, (x.shape[0], -1, groups, x.shape[-1] // groups))
        centred = grouped - ops.mean(grouped, (1, 3), keepdims=True)
        variance = ops.mean(centred**2, (1, 3), keepdims=True) + self.config.get("norm_eps", 1e-5)
        return ops.reshape(centred * ops.rsqrt(variance), x.shape) * scale + shift

    def _residual(self, name: str, x: Tensor, embedding: Tensor) -> Tensor:
        change = self._layer(f"{name}.conv1", ops.silu(self._norm(f"{name}.norm1", x)))
        change = change + self._layer(f"{name}.time_emb_proj", embedding)
        change = self._layer(f"{name}.conv2", ops.silu(self._norm(f"{name}.norm2", change)))
        widens = f"{name}.conv_shortcut.weight" in self.weights
        return change + (self._layer(f"{name}.conv_shortcut", x) if widens else x)

    def _attention(self, name: str, x: Tensor) -> Tensor:
        width = self.config.get("attention_head_dim", 8) or x.shape[-1]
        normed, heads = self._norm(f"{name}.group_norm", x), x.shape[-1] // width
        query, key, value = (
            ops.reshape(self._layer(f"{name}.to_{part}", normed), (x.shape[0], -1, heads, width))
            for part in "qkv"
        )
        attended = ops.reshape(ops.dot_product_attention(query, key, value), x.shape)
        return x + self._layer(f"{name}.to_out.0", attended)

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        weight, bias = (self.weights[f"{name}.{part}"] for part in ("weight", "bias"))
        return ops.convert_to_tensor(weight), ops.convert_to_tensor(bias)


def download(name: str) -> Path:
    """The folder of a model on the Hugging Face hub. Pickled weights are never fetched."""
    try:
        from huggingface_hub import snapshot_download
    except ImportError as error:
        raise InputError(f"{name} is no file; for a hub model, install the hub extra") from error
    with reading(name, "a file, or a model on the Hugging Face hub", "check its name"):
        return Path(snapshot_download(name, allow_patterns=["*.json", WEIGHTS, f"unet/{WEIGHTS}"]))


def read_diffusers(folder: Path) -> DiffusersPrior:
    """From a saved pipeline. The prior's statistics are yet to be estimated."""
    with reading(folder, "a diffusers pipeline"):
        index = json.loads((folder / "model_index.json").read_bytes())
        require(not {"vae", "vqvae"} & set(index), f"{folder} is a latent model; see latent_prior")
        unet, scheduler = (
            folder / part if (folder / part).is_dir() else folder for part in ("unet", "scheduler")
        )
        config = json.loads((unet / "config.json").read_bytes())
        steps = json.loads((scheduler / "scheduler_config.json").read_bytes())
        odd = [key for key, usual in SUPPORTED.items() if config.get(key, usual) != usual]
        odd += sorted({*config["down_block_types"], *config["up_block_types"]} - BLOCKS)
        odd += ["out_channels"] * (config["in_channels"] != config["out_channels"])
        odd += sorted(key for key in set(config) - UNET_KEYS if not key.startswith("_"))
        require(not odd, f"{folder} is no plain UNet2DModel: it differs in {', '.join(odd)}")
        kind = steps.get("_class_name", "DDPMScheduler")
        odd = [key for key, usual in NEUTRAL.items() if steps.get(key, usual) != usual]
        odd += [kind] * (not kind.startswith(SCHEDULERS))
        require(not odd, f"{folder} has no plain DDPM schedule: it differs in {', '.join(odd)}")
        shape = (*np.broadcast_to(config["sample_size"], 2).tolist(), config["in_channels"])
        limits.check_signal_shape(shape)
        require((unet / WEIGHTS).exists(), f"{folder} has no {WEIGHTS}; save it as safetensors")
        weights, numbers = {}, count()
        for name, array in safetensors.numpy.load_file(unet / WEIGHTS).items():
            for old, new in OLD_NAMES.items():
                name = name.replace(old, new)
            array = array.transpose(2, 3, 1, 0) if array.ndim == 4 else array.T
            weights[name] = keras.Variable(array.astype("f"), name=f"w{next(numbers)}")
        older = "epsilon" if steps.get("predict_epsilon", True) else "sample"
        prediction, schedule = steps.get("prediction_type", older), _levels(steps)
        lookup(PREDICTIONS, prediction, "prediction_type")
        return DiffusersPrior(
            statistics=Statistics.white(shape),
            value_range=(0.0, 255.0),
            data_type="uint8",
            levels=(float(schedule[0]), float(schedule[-1])),
            weights=weights,
            config=config,
            schedule=schedule,
            prediction=prediction,
        )


def _levels(scheduler: dict[str, Any]) -> np.ndarray:
    steps = scheduler.get("num_train_timesteps", 1000)
    require(2 <= steps <= limits.STEPS, f"a schedule of {steps} steps is outside the limits")
    start, end = scheduler["beta_start"], scheduler["beta_end"]
    kept = np.cos((np.arange(steps + 1) / steps + 0.008) / 1.008 * np.pi / 2) ** 2
    schedules = {
        "linear": np.linspace(start, end, steps),
        "scaled_linear": np.linspace(start**0.5, end**0.5, steps) ** 2,
        "squaredcos_cap_v2": np.minimum(1 - kept[1:] / kept[:-1], 0.999),
    }
    betas = scheduler.get("trained_betas") or lookup(
        schedules, scheduler["beta_schedule"], "beta_schedule"
    )
    signal = np.cumprod(1 - np.array(betas))
    if scheduler.get("rescale_betas_zero_snr"):  # Lin et al. (2023), algorithm 1
        rates = np.sqrt(signal)
        signal = ((rates - rates[-1]) * rates[0] / (rates[0] - rates[-1])) ** 2
    return np.sqrt(1 / np.where(signal > 0, signal, LEAST_SIGNAL) - 1)
