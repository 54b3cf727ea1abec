import { createContext, use, useEffect, useState } from 'react';
import type { Profile } from '../../../src/lib/contracts/console.ts';

export const ProfileContext = createContext<Profile | undefined>(undefined);

export const SignOutContext = createContext<() => void>(() => {});

export function useProfile(): Profile {
  return use(ProfileContext) as Profile;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Taskward`;
  }, [title]);
}

/** Returns the value once it has stopped changing for `ms`. */
export function useDebounced<T>(value: T, ms = 120): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled;
}

export function useNow(everyMs: number): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return now;
}

/** Whether a list and its detail fit side by side. The style sheets break at the same width. */
export function isWide(): boolean {
  return matchMedia('(width > 860px)').matches;
}
