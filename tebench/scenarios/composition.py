"""Scenarios by name: `family`, `family:level`, `file.py:Class`, or several joined by `+`."""

import re
import zlib
from dataclasses import dataclass

import numpy as np

from tebench.core.arrays import Floats
from tebench.core.network import Network
from tebench.errors import InputError, notify
from tebench.plugins import construct, describe_failure, split_options, unknown_name
from tebench.scenarios.families import FAMILIES
from tebench.scenarios.protocol import Baseline, Scenario

_LEVEL = re.compile(r"(.*?)(?::\s*([-\d.][^:]*))?")


@dataclass(frozen=True)
class Part:
    family: str
    level: float | None
    scenario: Scenario

    @property
    def name(self) -> str:
        return self.family if self.level is None else f"{self.family}:{self.level:.12g}"


@dataclass(frozen=True)
class Composition:
    """Scenarios applied from left to right."""

    parts: tuple[Part, ...]

    @property
    def name(self) -> str:
        return "+".join(part.name for part in self.parts)

    @property
    def lag(self) -> int:
        lags = {part.scenario.lag for part in self.parts} - {None}
        lag = lags.pop() if lags else 1
        if lags or not isinstance(lag, int) or lag < 0:
            raise InputError(
                f"scenario {self.name}: it must have a single lag, a whole number of steps from 0"
            )
        return lag

    def apply(
        self, demands: Floats, baseline: Baseline, network: Network | None, seed: int, block: int = 0
    ) -> tuple[Floats, Network | None]:
        """The demands and the network of one block. Each part draws what it would draw alone."""
        if seed < 0:
            raise InputError(f"the seed is {seed}; it must not be negative")
        for index, part in enumerate(self.parts):
            repeat = sum(earlier.family == part.family for earlier in self.parts[:index])
            stream = part.family if part.family in FAMILIES else type(part.scenario).__name__
            rng = np.random.default_rng([seed, zlib.crc32(stream.encode()), repeat, block])
            try:
                if type(part.scenario).shift is not Scenario.shift:
                    demands = _checked(part.scenario.shift(demands.copy(), baseline, rng), demands.shape)
                if network and len(failed := part.scenario.failed_links(network, rng)):
                    network = network.without_links(np.asarray(failed))
            except Exception as error:
                raise InputError(f"scenario {part.name}: {describe_failure(error)}") from error
        return demands, network


def _checked(shifted: object, shape: tuple[int, ...]) -> Floats:
    demands = np.ascontiguousarray(shifted, dtype=np.float64)
    if demands.shape != shape:
        raise InputError(f"it returned shape {demands.shape} for demands of shape {shape}")
    if not (demands.min() >= 0 and demands.max() < 1e150):
        step, pair = np.argwhere(~((demands >= 0) & (demands < 1e150)))[0]
        raise InputError(
            f"it returned the demand {demands[step, pair]:g} at step {step} of a block, pair {pair}"
        )
    return demands


def load_scenario(spec: str | Scenario) -> Composition:
    """One scenario. A family named without a level takes its middle one."""
    if isinstance(spec, Scenario):
        return Composition((Part(type(spec).__name__, None, spec),))
    if not isinstance(spec, str):
        raise InputError(f"a scenario is a name or an instance of tebench.Scenario, not {spec!r}")
    # A plus sign inside brackets or in an exponent joins nothing.
    return Composition(
        tuple(_load_part(text.strip()) for text in re.split(r"(?<!\d[eE])\+(?![^()]*\))", spec))
    )


def expand_scenario(spec: str | Scenario) -> list[Composition]:
    """Like `load_scenario`, but a family named alone stands for all of its levels."""
    family = FAMILIES.get(spec.strip().lower()) if isinstance(spec, str) else None
    if family and family.levels:
        return [load_scenario(f"{spec}:{level}") for level in family.levels]
    return [load_scenario(spec)]


def split_level(name: str) -> tuple[str, float | None]:
    """The family and level of a scenario's name. A composition is a family of its own."""
    match = _LEVEL.fullmatch(name)
    if not match or not match[2] or ("+" in name and match[1].lower() not in FAMILIES):
        return name, None
    try:
        return match[1].strip(), float(match[2])
    except ValueError:
        return name, None


def group_of(name: str) -> str | None:
    """The group that a scenario counts in for the overall score, if any."""
    family = FAMILIES.get(split_level(name)[0])
    return family.group if family else None if "known-demand" in name.split("+") else "structural"


def _load_part(text: str) -> Part:
    name, level = split_level(text)
    family = FAMILIES.get(name.lower())
    if family is None:
        if name.partition(":")[0].lower() in FAMILIES:
            raise InputError(f"scenario {text}: the level must be a number, as in burst:5 or drift:0.05")
        if ":" not in name:
            raise unknown_name(name, list(FAMILIES), "scenario", "module:Class or file.py:Class")
        where, options = split_options(name)
        scenario = construct(where, options if level is None else {**options, "level": level}, {}, "scenario")
        if not isinstance(scenario, Scenario):
            raise InputError(f"scenario {name} must be a subclass of tebench.Scenario")
        return Part(name, level, scenario)
    if level is None and family.levels:
        level = family.levels[(len(family.levels) - 1) // 2]
        notify(f"scenario {name} has no level; using {name.lower()}:{level:g}")
    try:
        return Part(name.lower(), level if family.levels else None, family(level or 0))
    except InputError as error:
        raise InputError(f"scenario {text}: {error}") from None
