// What the other scripts share. They are joined into one module, in the order that scan_page.py lists.

const data = JSON.parse(document.getElementById("data").textContent);

/** Every finding, with its row: wrong values, then wrong labels, then rare rows, each worst first. */
const findings = [...Object.keys(data.kinds), "unflagged"].flatMap((kind) =>
  data.rows.flatMap((row, index) =>
    row.findings.flatMap((finding, nth) => {
      if (finding.kind !== kind) return [];
      row.index = index;
      return Object.assign(finding, { row, key: `${row.position} ${finding.column} ${nth}` });
    }),
  ),
);

const find = (selector) => document.querySelector(selector);
const findAll = (selector) => [...document.querySelectorAll(selector)];

// Control characters, and the marks that reverse the text around them.
const INVISIBLE = /[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;

function escapeCode(character) {
  const code = character.charCodeAt(0).toString(16).padStart(2, "0");
  const usual = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
  return usual[character] ?? (code.length > 2 ? `\\u${code}` : `\\x${code}`);
}

const printable = (text) => text.replace(INVISIBLE, escapeCode);

/** A new element. Strings among the children become text, so they are never read as markup. */
function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  made.append(...children.map((child) => (typeof child === "string" ? printable(child) : child)));
  return made;
}

function button(classes, text, onClick) {
  const made = element("button", classes, text);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

/** The names whose conditions hold, as a class attribute. */
const classesIf = (conditions) => Object.keys(conditions).filter((name) => conditions[name]).join(" ");

const thousands = (count) => count.toLocaleString("en");

const counted = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;

const kindTag = ({ kind }) => element("span", `tag ${kind}`, data.kinds[kind] ?? "not flagged");

/** A cell as typed. Only a computed number, with all of a float's digits, is rounded off. */
function shownCell(row, place) {
  const text = row.cells[place];
  const { digits } = data.columns[place];
  const [, whole, decimals] = /^-?(\d+)\.(\d+)(e[-+]?\d+)?$/i.exec(text) ?? [];
  if (!digits || !whole || whole.length > 15 || (whole + decimals).replace(/^0+/, "").length < 15) {
    return text;
  }
  return String(Number(Number(text).toPrecision(Math.max(digits, whole.length + 2))));
}

/** The classes of a cell that one of these findings blames. An unflagged row has no suspects. */
function suspectClasses(among, place) {
  const finding = among.find(({ column, related }) => column === place || related.includes(place));
  return finding && finding.kind !== "unflagged" ? `suspect ${finding.kind}` : "";
}

/** Unlike `disabled`, this leaves the keyboard's focus where it is. */
function setAvailable(control, isAvailable) {
  control.setAttribute("aria-disabled", !isAvailable);
}

document.body.classList.add("has-script");
