import { useSyncExternalStore } from 'react';

type StorageKey = 'credential' | 'language' | 'theme';

/** Reads a value from local storage, which all of this browser's tabs share. */
export function readStored(name: StorageKey): string | null {
  return localStorage.getItem(`taskward.${name}`);
}

export function writeStored(name: StorageKey, value: string | null): void {
  if (value === null) localStorage.removeItem(`taskward.${name}`);
  else localStorage.setItem(`taskward.${name}`, value);
  // The browser sends this event only to the other tabs.
  dispatchEvent(new StorageEvent('storage'));
}

function onChange(listener: () => void): () => void {
  addEventListener('storage', listener);
  return () => removeEventListener('storage', listener);
}

export function useStored(name: StorageKey): string | null {
  return useSyncExternalStore(onChange, () => readStored(name));
}
