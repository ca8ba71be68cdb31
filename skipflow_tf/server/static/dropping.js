// Files and folders dropped anywhere on the page, as [path, file] pairs.

export function onDrop(receive) {
  const holdsFiles = (event) => event.dataTransfer.types.includes("Files");
  const highlight = (on) => document.body.classList.toggle("dragging", on);
  document.ondragleave = () => highlight(false);
  document.ondragover = (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    highlight(true);
  };
  document.ondrop = async (event) => {
    if (!holdsFiles(event)) return;
    event.preventDefault();
    highlight(false);
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) => {
      const entry = item.webkitGetAsEntry();
      const file = item.getAsFile();
      return entry?.isDirectory ? filesIn(entry) : [[file.name, file]];
    });
    receive((await Promise.all(found)).flat());
  };
}

async function filesIn(entry) {
  if (entry.isFile) return [[entry.fullPath, await new Promise(entry.file.bind(entry))]];
  const reader = entry.createReader();
  const files = [];
  // A folder gives its entries a hundred at a time.
  for (let part; (part = await new Promise(reader.readEntries.bind(reader))).length;) {
    for (const inner of part) files.push(...(await filesIn(inner)));
  }
  return files;
}
