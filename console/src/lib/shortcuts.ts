import { type KeyboardEvent as KeyInField, useEffect } from 'react';

function moveAmongRows(by: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>('main [data-row]')];
  const focused = rows.indexOf(document.activeElement as HTMLElement);
  const from = focused >= 0 ? focused : rows.findIndex((row) => row.ariaCurrent);
  rows[Math.max(0, Math.min(rows.length - 1, from + by))]?.focus();
}

function onKey(event: KeyboardEvent): void {
  const { key, ctrlKey, metaKey, altKey, defaultPrevented } = event;
  const target = event.target as HTMLElement;
  if (ctrlKey || metaKey || altKey || defaultPrevented || target.closest('dialog')) return;
  const leavesSearch = key === 'ArrowDown' && target.matches('[type=search]');
  if (target.matches('input, textarea, select') && !leavesSearch) return;

  const onRow = target.matches('[data-row]');
  if (key === '/') document.querySelector<HTMLElement>('main [type=search]')?.focus();
  else if (key === 'j' || leavesSearch || (onRow && key === 'ArrowDown')) moveAmongRows(1);
  else if (key === 'k' || (onRow && key === 'ArrowUp')) moveAmongRows(-1);
  else if (/^[1-9]$/.test(key)) document.querySelectorAll<HTMLElement>('.views a')[Number(key) - 1]?.click();
  else return;
  event.preventDefault();
}

/** Makes Enter submit a text area, as it does an input. Shift+Enter still breaks the line. */
export function onEnter(
  submit: (field: HTMLTextAreaElement) => void,
): (event: KeyInField<HTMLTextAreaElement>) => void {
  return (event) => {
    // An input method takes Enter to choose its characters.
    if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    submit(event.currentTarget);
  };
}

/** `/` searches, `j` and `k` move through a list, and a digit opens a view. */
export function useShortcuts(): void {
  useEffect(() => {
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
}
