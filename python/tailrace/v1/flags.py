"""Command-line flags, defined anywhere in a program and read from FLAGS."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tailrace.v1._core.namespace import lazy_attributes

__getattr__ = lazy_attributes(__name__)


class Error(Exception):
    """The base of the errors about flags."""


class DuplicateFlagError(Error):
    pass


class IllegalFlagValueError(Error):
    pass


class UnrecognizedFlagError(Error):
    pass


class ValidationError(Error):
    """A validator may raise it, to give a message of its own."""


@dataclass(eq=False)
class Flag:
    name: str
    default: Any
    help: str
    convert: Callable[[Any], Any]
    is_repeated: bool = False
    value: Any = None
    present: int = 0

    @property
    def boolean(self) -> bool:
        return self.convert is _boolean

    @property
    def using_default_value(self) -> bool:
        return self.value is self.default

    def parse(self, argument: Any) -> None:
        earlier = self.value if self.is_repeated and self.present else None
        value = self._converted(argument)
        self.value = value if earlier is None else earlier + value
        self.present += 1

    def unparse(self) -> None:
        self.value, self.present = self.default, 0

    def _converted(self, argument: Any) -> Any:
        if argument is None:
            return None
        try:
            if not self.is_repeated:
                return self.convert(argument)
            items = argument if isinstance(argument, (list, tuple)) else [argument]
            return [self.convert(item) for item in items]
        except (TypeError, ValueError) as error:
            raise IllegalFlagValueError(f"flag --{self.name}={argument}: {error}") from None


class FlagValues:
    """Flags' values as attributes. Reading one parses sys.argv, if nothing has been parsed yet."""

    _flags: dict[str, Flag]
    _validators: list[tuple[list[str], Callable[[dict[str, Any]], Any], str]]
    _is_parsed: bool

    def __init__(self) -> None:
        flags: dict[str, Flag] = {}
        vars(self).update({"_flags": flags, "__flags": flags, "_validators": []}, _is_parsed=False)

    def __call__(self, argv: Sequence[str], known_only: bool = False) -> list[str]:
        """Takes the flags out of a command line, and gives the rest."""
        rest, arguments = list(argv[:1]), iter(argv[1:])
        for argument in arguments:
            name, equals, text = argument.lstrip("-").partition("=")
            negated = self._flags.get(name[2:]) if name.startswith("no") and not equals else None
            if argument == "--":
                rest += [argument, *arguments] if known_only else arguments
            elif not argument.startswith("-") or not name:
                rest.append(argument)
            elif flag := self._flags.get(name):
                value = text if equals else True if flag.boolean else next(arguments, None)
                if value is None:
                    raise Error(f"Missing value for flag {argument}")
                flag.parse(value)
            elif negated and negated.boolean:
                negated.parse(False)
            elif known_only:
                rest.append(argument)
            else:
                raise UnrecognizedFlagError(f"Unknown command line flag '{name}'")
        self.mark_as_parsed()
        self.validate_all_flags()
        return rest

    def _parse_flags(self, args: Sequence[str] | None = None) -> list[str]:
        return self(sys.argv if args is None else ["", *args], known_only=True)[1:]

    def validate_all_flags(self) -> None:
        for names, checker, message in self._validators:
            values = {name: self[name].value for name in names}
            try:
                if not checker(values):
                    raise ValidationError(message)
            except ValidationError as error:
                given = ", ".join(f"--{name}={value}" for name, value in values.items())
                raise IllegalFlagValueError(f"flag {given}: {error}") from None

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_flags", ()):
            raise AttributeError(f"No flag named '{name}' is defined")
        if not self._is_parsed:
            self._parse_flags()
        return self._flags[name].value

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._flags:
            raise UnrecognizedFlagError(f"Cannot set '{name}': no such flag is defined")
        self._flags[name].value = value

    def __delattr__(self, name: str) -> None:
        if self._flags.pop(name, None) is None:
            raise AttributeError(f"No flag named '{name}' is defined")
        self._validators[:] = [each for each in self._validators if name not in each[0]]

    def __getitem__(self, name: str) -> Flag:
        return self._flags[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._flags)

    def __len__(self) -> int:
        return len(self._flags)

    def __dir__(self) -> list[str]:
        return sorted(self._flags)

    def is_parsed(self) -> bool:
        return self._is_parsed

    def mark_as_parsed(self) -> None:
        vars(self)["_is_parsed"] = True

    def unparse_flags(self) -> None:
        vars(self)["_is_parsed"] = False
        for flag in self._flags.values():
            flag.unparse()

    def remove_flag_values(self, flag_values: Iterable[str]) -> None:
        for name in list(flag_values):
            delattr(self, name)

    def set_default(self, name: str, value: Any) -> None:
        flag = self[name]
        follows_default = flag.using_default_value and not flag.present
        flag.default = flag._converted(value)
        if follows_default:
            flag.value = flag.default

    def get_flag_value(self, name: str, default: Any) -> Any:
        value = getattr(self, name)
        return default if value is None else value

    def flag_values_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self._flags}

    def get_help(self) -> str:
        lines = []
        for name, flag in sorted(self._flags.items()):
            lines.append(f"  --{'[no]' * flag.boolean}{name}: {flag.help}")
            if flag.default is not None:
                lines.append(f"    (default: {flag.default!r})")
        return "\n".join(textwrap.fill(line, 80, subsequent_indent="    ") for line in lines)

    __str__ = get_help


FLAGS = FlagValues()


def _boolean(value: Any) -> bool:
    if (text := str(value).lower()) not in ("true", "t", "1", "false", "f", "0"):
        raise ValueError("a boolean is true or false")
    return text in ("true", "t", "1")


def _integer(value: Any) -> Any:
    """A default such as infinity is kept as it is."""
    if not isinstance(value, str):
        return value
    return int(value, 0 if value.startswith(("0x", "0o")) else 10)


def _string(value: Any) -> Any:
    """A default of another type is kept as it is."""
    return value


def _list(value: Any) -> list[Any]:
    if not isinstance(value, str):
        return list(value)
    return [item.strip() for item in value.split(",")] if value else []


def _words(value: Any) -> list[Any]:
    return value.split() if isinstance(value, str) else list(value)


def _definer(convert: Callable[[Any], Any], is_repeated: bool = False) -> Callable[..., Flag]:
    def define(
        name: str = "",
        default: Any = None,
        help: str = "",
        lower_bound: Any = None,
        upper_bound: Any = None,
        *,
        flag_values: FlagValues = FLAGS,
        required: bool = False,
        short_name: str | None = None,
        allow_override: bool = False,
        flag_name: str = "",
        default_value: Any = None,
        docstring: str = "",
    ) -> Flag:
        def bounded(argument: Any) -> Any:
            value = convert(argument)
            if lower_bound is not None and value < lower_bound:
                raise ValueError(f"it must be at least {lower_bound}")
            if upper_bound is not None and value > upper_bound:
                raise ValueError(f"it must be at most {upper_bound}")
            return value

        name = name or flag_name
        if name in flag_values and not allow_override:
            raise DuplicateFlagError(f"The flag '{name}' is defined twice")
        is_free = lower_bound is None and upper_bound is None
        flag = Flag(name, None, help or docstring, convert if is_free else bounded, is_repeated)
        flag.value = flag.default = flag._converted(default_value if default is None else default)
        flag_values._flags.update(dict.fromkeys([name, short_name or name], flag))
        if required:
            mark_flag_as_required(name, flag_values)
        return flag

    return define


DEFINE_string = _definer(_string)
DEFINE_integer = _definer(_integer)
DEFINE_float = _definer(float)
DEFINE_bool = DEFINE_boolean = _definer(_boolean)
DEFINE_list = _definer(_list)
DEFINE_spaceseplist = _definer(_words)
DEFINE_multi_string = _definer(_string, is_repeated=True)
DEFINE_multi_integer = _definer(_integer, is_repeated=True)
DEFINE_multi_float = _definer(float, is_repeated=True)


def _one_of(choices: Sequence[str]) -> Callable[[Any], Any]:
    def convert(value: Any) -> Any:
        if value not in choices:
            raise ValueError(f"value should be one of <{'|'.join(choices)}>")
        return value

    return convert


def DEFINE_enum(
    name: str, default: Any, enum_values: Sequence[str], help: str, **options: Any
) -> Flag:
    return _definer(_one_of(enum_values))(name, default, help, **options)


def DEFINE_multi_enum(
    name: str, default: Any, enum_values: Sequence[str], help: str, **options: Any
) -> Flag:
    return _definer(_one_of(enum_values), is_repeated=True)(name, default, help, **options)


def DEFINE_alias(name: str, original_name: str, flag_values: FlagValues = FLAGS) -> None:
    flag_values._flags[name] = flag_values[original_name]


def register_multi_flags_validator(
    flag_names: Iterable[str],
    multi_flags_checker: Callable[[dict[str, Any]], Any],
    message: str = "Flags validation failed",
    flag_values: FlagValues = FLAGS,
) -> None:
    names = list(flag_names)
    if unknown := [name for name in names if name not in flag_values]:
        raise UnrecognizedFlagError(f"No flag named '{unknown[0]}' is defined")
    flag_values._validators.append((names, multi_flags_checker, message))


def register_validator(
    flag_name: str,
    checker: Callable[[Any], Any],
    message: str = "Flag validation failed",
    flag_values: FlagValues = FLAGS,
) -> None:
    register_multi_flags_validator(
        [flag_name], lambda values: checker(values[flag_name]), message, flag_values
    )


def mark_flag_as_required(flag_name: str, flag_values: FlagValues = FLAGS) -> None:
    message = f"Flag --{flag_name} must have a value other than None."
    register_validator(flag_name, lambda value: value is not None, message, flag_values)


def mark_flags_as_required(flag_names: Iterable[str], flag_values: FlagValues = FLAGS) -> None:
    for name in flag_names:
        mark_flag_as_required(name, flag_values)


def mark_flags_as_mutual_exclusive(
    flag_names: Sequence[str], required: bool = False, flag_values: FlagValues = FLAGS
) -> None:
    register_multi_flags_validator(
        flag_names,
        lambda values: required <= sum(each is not None for each in values.values()) <= 1,
        f"{'Exactly' if required else 'At most'} one of them must have a value.",
        flag_values,
    )
