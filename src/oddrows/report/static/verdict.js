// The controls that mark findings. Each has a `refresh`, which is called whenever the marks change.

function followMarks(control, refresh) {
  control.classList.add("follows-marks");
  control.refresh = refresh;
  refresh();
  return control;
}

/** Fine and Fix, for one finding or for all those of a cause. */
function verdictButtons(chosen, about) {
  const buttons = Object.entries({ fine: "Fine", fix: "Fix" }).map(([verdict, text]) => {
    const made = button(verdict, text, () => toggleVerdict(chosen, verdict));
    return followMarks(made, () => (made.ariaPressed = allHave(chosen, verdict)));
  });
  const group = element("span", "verdict", ...buttons);
  group.role = "group";
  group.ariaLabel = `Verdict on ${about}`;
  return group;
}

/** The value to put in a cell, or in all those of a cause. Typing one marks them to fix. */
function valueField(chosen, about) {
  const field = element("input", "new-value");
  Object.assign(field, { type: "text", placeholder: "new value", autocomplete: "off", spellcheck: false });
  field.title = "To empty the cell, type (blank)";
  field.ariaLabel = `New value for ${about}`;
  field.addEventListener("input", () => mark(chosen, { value: field.value, verdict: "fix" }));
  return followMarks(field, () => {
    const [first, ...others] = chosen.map(markOf);
    const shared = (name) => (others.every((other) => other[name] === first[name]) ? first[name] : "");
    if (field.value !== shared("value")) field.value = shared("value");
    field.size = Math.min(Math.max(field.value.length + 1, 9), 60);
    field.dataset.verdict = shared("verdict");
  });
}

/** The cell that a fix would change, as it is now. */
function currentValue(finding) {
  const shown = element("mark", finding.kind);
  return followMarks(shown, () => {
    const { column } = markOf(finding);
    const text = column === null ? finding.value : shownCell(finding.row, column);
    shown.textContent = printable(text) || "(blank)";
  });
}

/** A finding may blame the wrong one of two cells, or none, so the reviewer can choose another. */
function columnChoice(finding) {
  const options = data.columns.map(({ name }, place) => new Option(printable(name), place));
  if (finding.column === null) options.unshift(new Option(finding.kind === "label" ? "the label" : "choose a cell", ""));
  const choice = element("select", "", ...options);
  choice.ariaLabel = "Cell to fix";
  choice.addEventListener("change", () => {
    const column = choice.value === "" ? null : Number(choice.value);
    mark([finding], { column, value: column === finding.column ? finding.suggested : "" });
  });
  return followMarks(choice, () => (choice.value = markOf(finding).column ?? ""));
}

/** F marks a finding fine and X marks it to fix, unless the key is meant for a field. */
function markByKey(event, finding) {
  const verdict = { f: "fine", x: "fix" }[event.key.toLowerCase()];
  const isShortcut = !event.ctrlKey && !event.metaKey && !event.altKey;
  if (verdict && isShortcut && !event.target.matches("input, select")) toggleVerdict([finding], verdict);
}

document.addEventListener("marks", () => findAll(".follows-marks").forEach((control) => control.refresh()));
