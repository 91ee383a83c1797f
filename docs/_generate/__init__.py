"""Fills in the parts of the manual that come from the code.

A page asks for one with the comment `<!-- generated: NAME -->`, which a Markdown viewer hides.
"""

import re

from . import commands, configuration, python_names

_MARK = re.compile(r"^<!-- generated: (\w+) -->$", re.MULTILINE)
_FIELD = re.compile(r"^:(ivar|vartype|param|type) [^:]+:")


def _contents(page):
    """Return a table of contents for each section of `page`, of the pages that it links to."""
    trees = []
    for section in page.split("\n## ")[1:]:
        caption = section.partition("\n")[0]
        pages = "\n".join(re.findall(r"\]\(([\w/-]+)\.md\)", section))
        trees.append(f"```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n")
    return "\n".join(trees)


def _fill(app, name, source):
    writers = {
        "contents": lambda: _contents(source[0]),
        "commands": commands.markdown,
        "configuration": configuration.markdown,
        "python": python_names.markdown,
    }
    source[0] = _MARK.sub(lambda mark: writers[mark[1]](), source[0])


def _generated_pages(app, env, added, changed, removed):
    """Sphinx cannot see that the code has changed, so these are read on every build."""
    return [name for name in env.found_docs if _MARK.search(env.doc2path(name).read_text("utf-8"))]


def _join_names(app, what, name, obj, options, lines):
    """Sphinx would read the entry `a, b` as the name `b` with the type `a,`."""
    lines[:] = [_FIELD.sub(lambda field: field[0].replace(", ", ","), line) for line in lines]


def setup(app):
    # After napoleon, which writes those fields.
    app.connect("autodoc-process-docstring", _join_names, priority=600)
    app.connect("source-read", _fill)
    app.connect("env-get-outdated", _generated_pages)
    return {"parallel_read_safe": True}
