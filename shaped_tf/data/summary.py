"""What `prepare` found, as plain text."""

import os
from collections.abc import Mapping
from typing import Any

from shaped_tf.common.text_table import aligned

Stats = Mapping[str, Any]
_SHOWN_PHRASES = 5


def format_summary(stats: Stats, data_dir: str) -> str:
    """Lays out the contents of `stats.json`."""
    sections = [f"{data_dir}: {stats['records']:,} records read, {stats['vocab_size']:,} subwords"]
    sections += [_split(split, stats[split]) for split in ("train", "valid")]
    sections.append("\n".join(_truncation(role, stats) for role in ("source", "target")))
    is_gru = stats["model"]["options"].get("preset") != "ready"
    if is_gru and (chosen := _chosen(stats.get("defaults", {}))):
        sections.append(f"To suit these pairs, preset small will use {chosen}.")
    for case in sorted({*stats.get("cases", {}).values()}):
        styles = [style for style, own in stats["cases"].items() if own == case]
        sections.append(f"Headlines will always be in {case} case for: {', '.join(styles)}.")
    if stats["boilerplate"]:
        shown = "".join(f"\n  {phrase[:90]}" for phrase in stats["boilerplate"][:_SHOWN_PHRASES])
        sections.append(f"The model will skip boilerplate, which reading.json lists:{shown}")
    for name, styles in stats["tests"].items():
        counts = ", ".join(f"{style} {pairs:,}" for style, pairs in styles.items())
        sections.append(f"{name}: {sum(styles.values()):,} pairs ({counts})")
    lines = [f"Duplicates: {stats['duplicates']:,}. Leaks into validation: {stats['leaks']:,}."]
    lines[0] += f" Near-duplicates there: {stats['near_duplicates']:,}."
    lines.append(
        f"Titles repeated in their texts, and cut from them: {stats['repeated_titles']:,}."
    )
    if stats["dropped"]:
        lines.append(f"Dropped, and listed in {os.path.join(data_dir, 'dropped.csv')}:")
        lines += [f"{count:>10,}  {reason}" for reason, count in stats["dropped"].items()]
    return "\n\n".join([*sections, "\n".join(lines), stats["model"]["reason"]])


def _chosen(defaults: Stats) -> str:
    flags = [f"--{name}={value}" for name, value in defaults.items() if name != "whole_words"]
    return " ".join(flags if defaults.get("whole_words", True) else [*flags, "--nowhole_words"])


def _split(split: str, figures: Stats) -> str:
    title = f"{split}: {figures['pairs']:,} pairs"
    rows = [["style", "pairs", "source tokens", "cut", "target tokens", "cut", "target words"]]
    for style, pairs in figures["styles"].items():
        rows.append([style, f"{pairs:,}"])
        for role in ("source", "target"):
            lengths = figures[f"{role}_tokens"]["styles"][style]
            rows[-1] += [f"{lengths['mean']:.1f}", f"{lengths['truncated'] / pairs:.1%}"]
        rows[-1].append(f"{figures['target_words'][style]:.1f}")
    return f"{title}\n{aligned(rows)}" if figures["pairs"] else title


def _truncation(role: str, stats: Stats) -> str:
    if role == "source" and stats.get("reading", {}).get("ranks_sentences"):
        return (
            f"Of each source's best sentences, the first {stats['limits'][role]} tokens are read."
        )
    lengths = stats["train"][f"{role}_tokens"]
    share = lengths["tokens_cut"] / max(lengths["mean"] * stats["train"]["pairs"], 1)
    return (
        f"Truncation to {stats['limits'][role]} tokens cuts {lengths['truncated']:,} training "
        f"{role}s, and {share:.1%} of all {role} tokens. The longest has {lengths['longest']:,}."
    )
