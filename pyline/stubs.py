"""Base classes that only type checkers and editors see: `class Queue(stubs.Queue, Station)`.

The generated stubs.pyi declares LINE's spellings in them. At run time they drop out of the list of bases.
It also types `**options` by the fields of a dataclass: `Options` for solvers, `LayoutOptions` for readers.
"""


class NoBase:
    def __mro_entries__(self, bases: tuple[object, ...]) -> tuple[()]:
        return ()


def __getattr__(name: str) -> NoBase:
    if not name[:1].isupper():
        raise AttributeError(name)
    return NoBase()
