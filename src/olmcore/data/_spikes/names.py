"""What the name of a column or an array says that it holds."""

import re

_SPELLINGS = {
    "s": r"s|secs?|seconds?",
    "ms": r"ms|msecs?|milliseconds?",
    "us": r"[u\u03bc](s|secs?)|microseconds?",
    "samples": r"samples?|frames?",
    "other": r"ns|nanoseconds?|mins?|minutes?|h|hours?",
}
_NUMBERED = r"s?(ids?|names?|labels?|no|nums?|numbers?|idx|inds?|index|indices)?"
_TIME = re.compile(r"(spikes?|spk)?(t|ts|times?|timestamps?)|spikes?|st|")
_UNIT = re.compile(rf"(spikes?|spk)?(unit|cluster|clu|cell|neuron|sender|gid|node){_NUMBERED}|i")
_VAGUE_UNIT = re.compile(r"(spikes?|spk)?(ids?|labels?|templates?|index|indices|idx|sortcodes?)")
_CHANNEL = re.compile(rf"(channel|chan|ch|electrode|elec){_NUMBERED}")
_SITE = re.compile(
    r"(tetrode|tt|shank|probe|(electrode|channel)group|well|area|region|population|segment"
    rf"|session|recording|day|animal|subject|mouse|rat|monkey){_NUMBERED}"
)
_TRIAL = re.compile(rf"(trial|sweep|repeat){_NUMBERED}")
_SESSION = re.compile(rf"(segment|session|recording|day){_NUMBERED}")
_OF_SPIKES = re.compile(r"spikes?|spk|units?|cells?|neurons?|trains?|spike(times|trains?)")
_SETTINGS = {"rate", "fs", "sr", "hz", "frequency", "dt", "start", "stop", "end", "duration"}


def words_of(heading: str) -> list[str]:
    """Split `spikeTime_ms` or `Spike time (ms)` into lower-case words."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading).casefold())


def unit_in(heading: str) -> str | None:
    """Return the unit of time that a column's or an array's name ends with, if any."""
    last = words_of(heading)[-1:]
    if re.fullmatch("timesteps?", "".join(words_of(heading))):
        return "samples"
    return next((u for u, forms in _SPELLINGS.items() if re.fullmatch(forms, "".join(last))), None)


def is_time(name: str) -> bool:
    """Whether it names the time of each spike."""
    words = words_of(name)
    return bool(words and _TIME.fullmatch("".join(words[:-1] if unit_in(name) else words)))


def is_unit(name: str) -> bool:
    """Whether it names the cell that fired each spike."""
    return _matches(_UNIT, name)


def may_be_unit(name: str) -> bool:
    """Whether it names a label that is the cell's, unless it numbers the rows."""
    return _matches(_VAGUE_UNIT, name)


def is_channel(name: str) -> bool:
    """Whether it names a wire. Some sorters number cells within it, and others across wires."""
    return _matches(_CHANNEL, name)


def is_site(name: str) -> bool:
    """Whether it names a place or a recording, within which cells may be numbered."""
    return _matches(_SITE, name)


def is_trial(name: str) -> bool:
    """Whether it names a trial, at whose start the clock may be reset."""
    return _matches(_TRIAL, name)


def may_reset_clock(name: str) -> bool:
    """Whether it names a trial or a session."""
    return is_trial(name) or _matches(_SESSION, name)


def speaks_of_spikes(name: str) -> bool:
    """Whether a variable's name sets it apart from stimuli, positions and their times."""
    return any(map(_OF_SPIKES.fullmatch, words_of(name)))


def is_setting(name: str) -> bool:
    """Tell a setting that is stored beside the cells from a cell with one spike."""
    return bool({*_SETTINGS, "version"} & set(words_of(name)))


def natural(name: str) -> str:
    """Return a key under which `unit2` sorts before `unit10`."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name.casefold())


def _matches(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.fullmatch("".join(words_of(name))))
