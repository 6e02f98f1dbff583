// The review so far: its progress, and the button that downloads it.

const reviewName = `${data.stem}-review.csv`;

function drawProgress() {
  const marked = findings.filter((finding) => markOf(finding).verdict);
  const fixes = marked.map(markOf).filter(({ verdict }) => verdict === "fix");
  const total = findings.filter((finding) => finding.row.is_flagged || markOf(finding).verdict).length;
  const parts = [`${thousands(marked.length)} of ${thousands(total)} marked`];
  if (marked.length) parts.push(`${thousands(marked.length - fixes.length)} fine`, `${thousands(fixes.length)} to fix`);
  const nEmpty = fixes.filter(({ value }) => !value).length;
  if (nEmpty) parts.push(`${thousands(nEmpty)} with no new value yet`);
  find("#progress").textContent = parts.join(" · ");
  find("#review").classList.toggle("is-begun", marked.length > 0);
  find("#download-review").disabled = !marked.length;
  const kept = areMarksKept ? "This browser keeps your marks." : "Marks are not kept here, so download them before you leave.";
  const step = marked.length
    ? ["Then run ", element("code", "", `oddrows fix FILE --reviewed ${reviewName} -o OUT`)]
    : ["Mark a finding fine if the row is right, or fix to accept the new value."];
  find("#next-step").replaceChildren(`${kept} `, ...step);
}

find("#download-review").addEventListener("click", () => {
  // A row's unmarked findings go too, so that a fine beside them does not pass the whole row.
  const reviewed = findings.filter(({ row }) => row.findings.some((finding) => markOf(finding).verdict));
  download(reviewed, reviewName);
});
document.addEventListener("marks", drawProgress);
drawProgress();
