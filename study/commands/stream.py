"""`stream`: scenes with no files."""

from typing import Any

from ...common.runtime.executor import open_executor
from ...simulator.stream import Stream
from ..recipes import RecipeLike, load_recipe
from ..simulated_study import Study


def stream(
    recipe: RecipeLike, *, split: str | None = None, length: int | None = None, **settings: Any
) -> Stream:
    """Scenes that are mixed when they are asked for, with no files.

    Args:
        recipe: A TOML file, the name of a bundled recipe, or a dict of the same keys.
        split: The split to draw from. By default it is the recipe's first.
        length: How many scenes there are. It may be more than the recipe says.
        settings: Keys that replace those of the recipe. A dot in a key leads into a table.

    Returns:
        A sequence of (audio, events), which also serves as a PyTorch dataset.

    Example:
        audio, events = stream("clips", sounds="my_sounds")[0]
    """
    with open_executor() as executor:
        study = Study.load(load_recipe(recipe, **settings), executor)
    scenes = Stream(study.split(split or next(iter(study.recipe.replications), "")), length)
    scenes[:1]  # an impossible recipe fails here, rather than in a data loader
    return scenes
