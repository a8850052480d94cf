import ast
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "mra"
LAYERS = ["__main__", "cli", "__init__", "coarsening", "api", "model", "analysis", "stages", "models", "store"]
# These import one another's contracts, and nothing above them.
FOUNDATIONS = {"readers": {"arrow", "core"}, "engines": {"core"}, "display": {"core"}, "arrow": {"core"}, "core": set()}


def imports(path):
    """The modules that a file imports when it runs."""
    tree = ast.parse(path.read_text())
    tree.body = [node for node in tree.body if "TYPE_CHECKING" not in ast.unparse(getattr(node, "test", ast.Pass()))]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        used = {name.split(".")[1] for name in imports(path) if name.startswith("mra.")} - {own}
        allowed = {*LAYERS[LAYERS.index(own) :], *FOUNDATIONS} if own in LAYERS else FOUNDATIONS.get(own, set())
        assert used & {*LAYERS, *FOUNDATIONS} <= allowed, path


def test_only_the_engines_import_spark_and_the_core_knows_no_files():
    for path in PACKAGE.rglob("*.py"):
        libraries = {name.split(".")[0] for name in imports(path)}
        assert "pyspark" not in libraries or path.parent.name == "engines", path
        assert "pyarrow" not in libraries or path.parent.name != "core", path
