import { useSyncExternalStore } from 'react';

type Name = 'credential' | 'language' | 'theme';

/** What this browser remembers, across its tabs. */
export function kept(name: Name): string | null {
  return localStorage.getItem(`taskward.${name}`);
}

export function keep(name: Name, value: string | null): void {
  if (value === null) localStorage.removeItem(`taskward.${name}`);
  else localStorage.setItem(`taskward.${name}`, value);
  // The browser tells only the other tabs.
  dispatchEvent(new StorageEvent('storage'));
}

function onChange(listener: () => void): () => void {
  addEventListener('storage', listener);
  return () => removeEventListener('storage', listener);
}

export function useKept(name: Name): string | null {
  return useSyncExternalStore(onChange, () => kept(name));
}
