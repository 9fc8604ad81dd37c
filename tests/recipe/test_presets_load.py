from improve.recipe.document import read_document
from improve.recipe.presets import BUNDLED, preset_data, preset_names


def test_the_quick_parser_reads_each_preset_as_a_recipe_would_be_read():
    assert len(preset_names()) > 10
    for name in preset_names():
        assert preset_data(name) == read_document(BUNDLED / "presets" / f"{name}.yaml").data
