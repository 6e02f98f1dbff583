// The reviewer's marks, which the browser keeps from one visit to the next.

const STORAGE_KEY = `oddrows review ${data.fingerprint}`;

/** By a finding's key: its verdict, and the value and column if the reviewer changed them. */
let marks = {};
let areMarksKept = true;

const markOf = (finding) => ({
  verdict: "",
  value: finding.suggested,
  column: finding.column,
  ...marks[finding.key],
});

const announceMarks = () => document.dispatchEvent(new Event("marks"));

function loadMarks() {
  try {
    marks = JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? {};
  } catch {
    areMarksKept = false; // as in a notebook's frame
  }
}

function mark(chosen, change) {
  for (const { key } of chosen) marks[key] = { ...marks[key], ...change };
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify(marks));
  } catch {
    areMarksKept = false;
  }
  announceMarks();
}

const allHave = (chosen, verdict) =>
  chosen.length > 0 && chosen.every((finding) => markOf(finding).verdict === verdict);

/** Give these findings a verdict or, if they all have it already, take it back. */
function toggleVerdict(chosen, verdict) {
  mark(chosen, { verdict: allHave(chosen, verdict) ? "" : verdict });
}

// Another tab with this report would otherwise write over the marks made in this one.
addEventListener("storage", () => {
  loadMarks();
  announceMarks();
});

loadMarks();
