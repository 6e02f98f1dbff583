// The panel that explains one row. It is a step in the browser's history, so Back closes it.

const panel = find("#panel");
// A frame shares the history of the notebook around it.
const ownsHistory = window === top;
let hasBeenPressed = false;

function likelihood({ kind, probability }) {
  if (probability === null || !["error", "label"].includes(kind) || probability === 1) return "";
  return `${Math.min(99, Math.round(100 * probability))}% likely`;
}

function findingCard(finding) {
  const about = `row ${finding.row.position}`;
  const arrow = element("span", "arrow", "→");
  const change = [columnChoice(finding), currentValue(finding), arrow, valueField([finding], about)];
  return element(
    "div",
    `finding-card ${finding.kind}`,
    element("p", "aside", kindTag(finding), " ", likelihood(finding)),
    element("p", "reason", finding.reason),
    element("div", "change", ...change, verdictButtons([finding], about)),
  );
}

/** Going back would also scroll to where the panel was opened, away from the last row that it showed. */
function addHistoryStep() {
  history.scrollRestoration = "manual";
  history.pushState("row", "");
}

function showRow(row) {
  const identifier = data.columns.find(({ is_identifier }) => is_identifier);
  const about = [
    row.line === null ? "" : `${data.line_word} ${row.line}`,
    identifier ? `${identifier.name} ${row.name}` : "",
    row.score === null ? "not scored" : `score ${row.score_text}`,
  ];
  find("#panel-title").textContent = `Row ${row.position}`;
  find("#about-row").textContent = printable(about.filter(Boolean).join(" · "));
  find("#row-findings").replaceChildren(...row.findings.map(findingCard));
  showComparison(row);
  find("#cells dl").replaceChildren(
    ...data.columns.flatMap(({ name }, place) => [
      element("dt", "", name),
      element("dd", "", element("span", suspectClasses(row.findings, place), row.cells[place])),
    ]),
  );
  if (!panel.open) {
    hasBeenPressed = false;
    panel.showModal();
    find("#close").focus();
    if (ownsHistory) addHistoryStep();
  }
  panel.scrollTop = 0;
}

/** The second half of the double click that opened the panel must not land on what is now under it. */
function ignoreOpeningClick(event) {
  if (event.detail < 2) hasBeenPressed = true;
  if (hasBeenPressed) return;
  event.preventDefault();
  event.stopPropagation();
}

for (const type of ["mousedown", "click"]) panel.addEventListener(type, ignoreOpeningClick, { capture: true });
find("#close").addEventListener("click", () => panel.close());
panel.addEventListener("mousedown", (event) => {
  const isOnBackdrop = event.target === panel && event.offsetX < 0;
  if (!isOnBackdrop) return;
  event.preventDefault();
  panel.close();
});
panel.addEventListener("close", () => {
  if (ownsHistory && history.state === "row" && !panel.open) history.back();
});
addEventListener("popstate", () => {
  if (history.state !== "row") panel.close();
});
addEventListener("pagehide", () => (history.scrollRestoration = "auto"));
