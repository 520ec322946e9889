"""Add the README, the vignettes and the API reference to the site, and order its pages."""

import inspect
import re
import sys
from pathlib import Path

from mkdocs.structure.files import File
from nbconvert import MarkdownExporter

import netformula

ROOT = Path(__file__).resolve().parents[1]
VIGNETTES = sorted(ROOT.glob("vignettes/*.ipynb"))
BESIDE_README = ["CHANGELOG.md", "CITATION.cff", "LICENSE"]


def on_files(files, config):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    added = {"index.md": readme, "api.md": api_reference()}
    added |= {name: (ROOT / name).read_bytes() for name in BESIDE_README if (ROOT / name).exists()}
    for path in VIGNETTES:
        images = {"output_files_dir": path.stem}
        text, images = MarkdownExporter().from_filename(str(path), images)
        added[f"vignettes/{path.stem}.md"] = text
        added |= {f"vignettes/{name}": image for name, image in images["outputs"].items()}

    # The manual's pages come in the order in which the README last links to them.
    topics = [file.src_uri for file in files.documentation_pages()]
    topics.sort(key=lambda name: readme.rfind(f"(docs/{name})") % (len(readme) + 1))
    config.nav = [
        {"Overview": "index.md"},
        {"Manual": topics},
        {"Vignettes": [f"vignettes/{path.stem}.md" for path in VIGNETTES]},
        {"Reference": [name for name in ("api.md", "CHANGELOG.md") if name in added]},
    ]
    for name, content in added.items():
        files.append(File.generated(config, name, content=content))
    return files


def on_page_markdown(markdown, page, **_):
    """Links are written for the repository, where docs/ is one level below the README."""
    if not page.file.src_uri.startswith("vignettes/"):
        markdown = markdown.replace("](../", "](")
    markdown = re.sub(r"\]\((\.\./)?docs/", r"](\1", markdown)
    return re.sub(r"(\]\([^):]*)\.ipynb\)", r"\1.md)", markdown).replace("README.md)", "index.md)")


def api_reference():
    """Every public name, and then the classes that these return."""
    public = dict(public_names(netformula, "nf"))
    returned = [cls for cls in returned_classes(public.values()) if cls not in public.values()]
    entries = {**public, **{cls.__name__: cls for cls in returned}}
    return "# API reference\n\n" + "\n".join(
        f"::: {item.__module__}.{item.__qualname__}\n"
        f"    options: {{heading: {name}, toc_label: {name}}}\n"
        for name, item in entries.items()
    )


def public_names(module, prefix):
    for name in sorted(module.__all__, key=str.lower):
        item = getattr(module, name)
        if inspect.ismodule(item):
            yield from public_names(item, f"{prefix}.{name}")
        else:
            yield f"{prefix}.{name}", item


def returned_classes(items):
    classes = {
        (module.__name__, name): item
        for module in list(sys.modules.values())
        if getattr(module, "__name__", "").startswith("netformula.")
        for name, item in vars(module).items()
        if inspect.isclass(item) and str(item.__module__).startswith("netformula.")
    }
    found, waiting = {}, list(items)
    while waiting:
        item = waiting.pop()
        if inspect.isclass(item):
            waiting += [
                member
                for name, member in vars(item).items()
                if inspect.isfunction(member) and name[0] != "_"
            ]
            continue
        for name in re.findall(r"\w+", str(inspect.get_annotations(item).get("return"))):
            cls = classes.get((item.__module__, name))
            if cls and cls not in found:
                found[cls] = None
                waiting.append(cls)
    return sorted(found, key=lambda cls: cls.__name__)
