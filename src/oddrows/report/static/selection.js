// Which findings the table shows, and in what order: the filter, the search, the threshold and the sort.

const slider = find("#threshold");
const collator = new Intl.Collator(undefined, { numeric: true });
const normalised = (text) => text.normalize("NFKC").toLowerCase();

/** `group` is the overview's button that filters the table, if one does. */
const view = { group: null, sortedBy: findingColumn, isDescending: false, selection: [] };

const currentStop = () => data.stops[slider.valueAsNumber];

function isFlagged(row) {
  if (currentStop().is_original) return row.is_flagged;
  return row.is_certain || (row.score !== null && row.score > currentStop().threshold);
}

const findingsOf = (group) => findings.filter(({ groups }) => groups.includes(Number(group.dataset.group)));

function isShown(finding) {
  const wanted = find("#show").value;
  const { verdict } = markOf(finding);
  if (wanted === "flagged") return isFlagged(finding.row);
  if (wanted === "open") return isFlagged(finding.row) && !verdict;
  return wanted === "all" || wanted === verdict;
}

function matches(finding, words) {
  const { row } = finding;
  finding.searched ??= normalised([row.position, row.line, ...row.cells, finding.reason].join("\n"));
  return words.every((word) => finding.searched.includes(word));
}

function inOrder(first, second) {
  const [a, b] = [view.sortedBy.key(first), view.sortedBy.key(second)];
  if (a === null || b === null) return (a === null) - (b === null);
  const order = typeof a === "string" ? collator.compare(a, b) : a - b;
  return view.isDescending ? -order : order;
}

/** Settle `view.selection`, and give what the reader must know so as not to misread it. */
function select() {
  const words = normalised(find("#search").value).split(/\s+/).filter(Boolean);
  const inGroup = view.group ? findingsOf(view.group) : findings;
  const matching = inGroup.filter((finding) => matches(finding, words));
  view.selection = matching.filter(isShown).sort(inOrder);

  const [wanted, held] = view.group
    ? [Number(view.group.dataset.count), inGroup.length]
    : [currentStop().count, data.rows.filter(isFlagged).length];
  const sentences = [];
  if (held < wanted) {
    const what = view.group ? "findings" : "flagged rows";
    sentences.push(`Only ${thousands(held)} of these ${thousands(wanted)} ${what} are here, and only they can be marked.`);
  }
  if (!view.selection.length) sentences.push(words.length ? "Nothing here matches." : "There is nothing to show.");
  if (words.length && data.rows.length < data.n_rows) {
    sentences.push(`Only ${thousands(data.rows.length)} of ${counted(data.n_rows, "row")} are here to search.`);
  }
  const nHidden = matching.length - view.selection.length;
  if (words.length && nHidden) {
    sentences.push(`Show unflagged rows too, to see ${counted(nHidden, "more result")}.`);
  }
  return sentences.join(" ");
}

function resetSlider() {
  slider.value = data.stops.findIndex((stop) => stop.is_original);
}

slider.max = data.stops.length - 1;
resetSlider();
