// The specs typed in this tab, numbered from 0. Each start from another text makes a new one, so none is lost.

const count = () => Number(sessionStorage.getItem("drafts"));

export const readDraft = (number) => sessionStorage.getItem(`draft ${number}`);
export const latestDraft = () => sessionStorage.getItem("latest draft");
export const allDrafts = () => Array.from({ length: count() }, (_, number) => readDraft(number));

/** Returns the draft's number. */
export function saveDraft(text, number = count()) {
  sessionStorage.setItem(`draft ${number}`, text);
  sessionStorage.setItem("drafts", Math.max(count(), Number(number) + 1));
  sessionStorage.setItem("latest draft", number);
  return number;
}

/** Open `text` in the editor, as a new draft. */
export function startDraft(text) {
  location.hash = `#/?draft=${saveDraft(text)}`;
}
