"""What a capture has counted."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Calls:
    cases: Counter[str] = field(default_factory=Counter)
    """How often each case line was called, in the order of their first calls."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Likewise for the ops that no case line can express, each with the reason if it is only some calls."""

    def __str__(self) -> str:
        summary = f"Captured {self.cases.total():,} calls, of which {len(self.cases):,} are distinct."
        if not self.skipped:
            return summary
        skipped = (f"{count:8,}  {op}" for op, count in self.skipped.most_common())
        return "\n".join([summary, f"Another {self.skipped.total():,} have no case line:", *skipped])

    def case_file(self) -> str:
        lines = [f"# {line}" for line in str(self).splitlines()]
        lines += [f"{line}  # calls: {count}" for line, count in self.cases.items()]
        return "\n".join(lines) + "\n"
