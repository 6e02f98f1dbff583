// What the other scripts share. They are joined into one module, in the order that page.py lists.

const data = JSON.parse(document.getElementById("data").textContent);

const find = (selector) => document.querySelector(selector);

/** A new element. Strings among the children become text, so they are never read as markup. */
function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  if (classes) made.className = classes;
  made.append(...children);
  return made;
}

/** The names whose conditions hold, as a class attribute. */
const classesIf = (conditions) => Object.keys(conditions).filter((name) => conditions[name]).join(" ");

const thousands = (count) => count.toLocaleString("en");

const counted = (count, noun) => `${thousands(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A cell for reading at a glance: a long tail of decimals is rounded off. */
function brief(text) {
  const [, whole] = /^-?(\d+)\.\d{8,}(e[-+]?\d+)?$/i.exec(text) ?? [];
  if (!whole || whole.length > 15) return text;
  return String(Number(Number(text).toPrecision(Math.max(6, whole.length + 2))));
}

/** Unlike `disabled`, this leaves the keyboard's focus where it is. */
function setAvailable(button, isAvailable) {
  button.setAttribute("aria-disabled", !isAvailable);
}
