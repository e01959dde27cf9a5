"""Gradient descent with progress, early stopping and a checkpoint to resume from."""

from collections.abc import Callable
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tqdm import tqdm

from rbfpde_lib.data.files import atomic

CHECKS = 20  # validations in one training
PATIENCE = 8  # checks without a better validation loss that end it


def train(
    network: torch.nn.Module,
    descend: Callable[[int, np.random.Generator], None],
    rates: np.ndarray,
    seed: int,
    *,
    validate: Callable[[], float] | None = None,
    checkpoint: Path | None = None,
    patience: float = PATIENCE,
    clip: float = np.inf,
    progress: bool | None = False,
) -> list[tuple[int, float]]:
    """One Adam step for each learning rate. ``descend(step, rng)`` computes a batch's gradients.

    The network ends with the weights that validated best. Returns each check's step and validation loss.
    Every step has its own generator, so a resumed training ends exactly as an unbroken one.
    """
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.Adam(parameters, fused=True)
    checks = np.unique(np.linspace(0, len(rates), min(CHECKS, len(rates) // 8 + 1) + 1).round().astype(int))
    best: dict[str, torch.Tensor] = {}
    losses: list[float] = []
    if checkpoint and checkpoint.exists():
        best, losses = _resume(checkpoint, network, optimiser)
    done = int(checks[max(len(losses) - 1, 0)])
    hide = None if progress is None else not progress  # None draws the bar on a terminal only
    with tqdm(desc="training", total=len(rates), initial=done, leave=False, disable=hide) as bar:
        for stop in checks[len(losses) :]:
            if losses and len(losses) - np.argmin(losses) > patience:
                break
            for step in range(done, stop):
                optimiser.zero_grad()
                optimiser.param_groups[0]["lr"] = float(rates[step])
                descend(step, np.random.default_rng([seed, step]))
                if torch.nn.utils.clip_grad_norm_(parameters, min(clip, 1e30)).isfinite():
                    optimiser.step()
                bar.update()
            done = stop
            if validate:
                with torch.no_grad():
                    losses.append(float(np.nan_to_num(validate(), nan=1e30, posinf=1e30)))
                if losses[-1] == min(losses):
                    best = deepcopy(network.state_dict())
                bar.set_postfix(validation=losses[-1])
                if checkpoint:
                    _keep(checkpoint, network, optimiser, best, losses)
    if best:
        network.load_state_dict(best)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return list(zip(checks.tolist(), losses, strict=False))


def cosine(peak: float, steps: float) -> np.ndarray:
    """Learning rates that warm up to ``peak``, then fall to nothing."""
    done = (np.arange(max(round(steps), 1)) + 0.5) / max(round(steps), 1)
    return peak * np.minimum(done / 0.05, np.cos(np.pi * done / 2) ** 2)


def _keep(
    path: Path, network: torch.nn.Module, optimiser: torch.optim.Adam, best: dict, losses: list
) -> None:
    groups = {"now": network.state_dict(), "best": best, **optimiser.state_dict()["state"]}
    flat = {f"{group}/{key}": value.contiguous() for group in groups for key, value in groups[group].items()}
    with atomic(path) as draft:
        save_file(flat | {"losses/all": torch.tensor(losses, dtype=torch.float64)}, draft)


def _resume(path: Path, network: torch.nn.Module, optimiser: torch.optim.Adam) -> tuple[dict, list[float]]:
    groups: dict[str, dict[str, torch.Tensor]] = {}
    for name, value in load_file(path).items():
        group, key = name.split("/")
        groups.setdefault(group, {})[key] = value.clone()
    network.load_state_dict(groups["now"])
    moments = {int(group): groups[group] for group in groups if group.isdecimal()}
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    return groups["best"], groups["losses"]["all"].tolist()
