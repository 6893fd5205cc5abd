// Shows the entries behind a mark. Everything from the journal is written as text, never as markup.
const panel = document.getElementById("panel");
const parsed = new WeakMap();

function add(parent, tag, text, className) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text ?? "";
  if (className) element.className = className;
  return element;
}

function showRule(parent, id, rule) {
  const note = add(parent, "p", "", "note");
  add(note, "b", id);
  note.append(`: ${rule.about} `);
  const basis = add(note, rule.source.startsWith("https://") ? "a" : "span", `(${rule.basis})`);
  basis.href = rule.source;
}

function show(data, places) {
  panel.replaceChildren();
  const entries = places.map((place) => data.entries[place]);
  const notable = entries.findLast((entry) => !["read", "write"].includes(entry.kind));
  const opened = notable ?? entries.findLast((entry) => entry.kind === "write") ?? entries.at(-1);
  for (const entry of entries) {
    const details = add(panel, "details");
    const summary = add(details, "summary");
    add(summary, "i", "", `mark ${entry.kind}`);
    summary.append(` ${entry.title} `);
    add(summary, "small", entry.at, "muted");
    if (entry.rule) showRule(details, entry.rule, data.rules[entry.rule]);
    for (const [name, value] of Object.entries(entry.parts)) {
      add(details, "h2", name);
      add(details, "pre", JSON.stringify(value, null, 2));
    }
    details.open = entry === opened;
  }
  panel.querySelector("[open]").scrollIntoView({ block: "nearest" });
}

document.querySelector("main").addEventListener("click", (event) => {
  const target = event.target.closest("[data-entries]");
  if (!target) return;
  event.preventDefault();
  const source = target.closest(".run").querySelector("script");
  if (!parsed.has(source)) parsed.set(source, JSON.parse(source.textContent));
  document.querySelector(".chosen")?.classList.remove("chosen");
  target.classList.add("chosen");
  show(parsed.get(source), JSON.parse(target.dataset.entries));
});
