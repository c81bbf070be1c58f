// Replace each .py file with its bytecode: node compile.mjs PYODIDE_DIRECTORY SOURCE_TREES
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [runtime, root] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(runtime, "pyodide.mjs")));
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/trees", root);
pyodide.runPython(`
from pathlib import Path
from py_compile import PycInvalidationMode, compile

for tree in Path("/trees").iterdir():
    for source in list(tree.rglob("*.py")):
        name = str(source.relative_to(tree))
        mode = PycInvalidationMode.UNCHECKED_HASH
        compile(str(source), f"{source}c", name, doraise=True, invalidation_mode=mode)
        source.unlink()
`);
