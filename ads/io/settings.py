"""Settings files."""

from pathlib import Path
from typing import Any

import yaml

from ads.errors import InputError, reading, require

MOST_BYTES = 2**20


class Loader(yaml.SafeLoader):
    """YAML 1.1 reads 050 as 40 and 1:30 as 90, and lets a repeated name hide the first."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        names = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode):
                if key.value in names:
                    problem = f"{key.value} is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                names.add(key.value)
        return super().construct_mapping(node, deep)

    def decimal(self, node: Any) -> int | float | str:
        """What is no decimal number stays text, for its setting to refuse."""
        text = self.construct_scalar(node)
        try:
            return int(text) if node.tag.endswith("int") else float(text)
        except ValueError:
            return text


Loader.add_constructor("tag:yaml.org,2002:int", Loader.decimal)
Loader.add_constructor("tag:yaml.org,2002:float", Loader.decimal)


def read_yaml(path: str | Path) -> dict[str, Any]:
    with reading(path, "YAML", "save it as UTF-8 text"):
        require(Path(path).stat().st_size <= MOST_BYTES, f"{path} is too large to be settings")
        try:
            settings = yaml.load(Path(path).read_bytes(), Loader)
        except yaml.MarkedYAMLError as error:
            line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
            raise InputError(f"cannot read {path}{line} as YAML: {error.problem}") from error
    require(isinstance(settings, dict), f"{path} must hold lines of 'name: value'")
    return settings
