"""The files of a site before MkDocs builds it, and its navigation."""

from dataclasses import dataclass, field
from typing import Any

import yaml
from matplotlib.figure import Figure

from tebench.report import comparison
from tebench.report.canvas import rendered
from tebench.report.page import template_environment
from tebench.typed import is_link

Navigation = list[Any]


@dataclass
class Pages:
    has_manual: bool
    files: dict[str, bytes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._templates = template_environment("tebench.leaderboard.site")
        self._templates.tests["link"] = is_link
        self._templates.globals["columns"] = comparison
        self.files["assets/table.css"] = self._templates.get_template("table.css").render().encode()

    def add(
        self, stem: str, title: str, template: str, sidebar: bool = False, **values: Any
    ) -> dict[str, str]:
        """Add a page, and return its item of navigation. MkDocs does not escape `title`."""
        root = "../" * stem.count("/")
        body = self._templates.get_template(template).render(root=root, has_manual=self.has_manual, **values)
        hidden = ["toc"] if sidebar else ["toc", "navigation"]
        # In the front matter, submitters' text never meets the Markdown parser.
        matter = {"template": "board.html", "title": title, "hide": hidden, "body": body}
        text = yaml.dump(matter, Dumper=yaml.CSafeDumper, default_style='"', width=1 << 30)
        self.files[f"{stem}.md"] = f"---\n{text}---\n".encode()
        return {title: f"{stem}.md"}

    def figure(self, stem: str, figure: Figure) -> str:
        self.files[f"{stem}.svg"] = rendered(figure, "svg")
        return f"{stem}.svg"
