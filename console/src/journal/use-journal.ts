import { useQuery, useQueryClient, type UseQueryResult } from '@tanstack/react-query';
import { useEffect } from 'react';
import type { AuditPage } from '../../../src/lib/contracts/audit.ts';
import type { TaskView } from '../../../src/lib/contracts/tasks.ts';
import { api, useGet } from '../lib/api.ts';

/** The first page is small, so that it is soon on the screen. */
const PAGE = { first: 1000, later: 10_000 };
const POLL_MS = 1000;

export interface Journal {
  /** Holds every event that has been read. `next` is set while there are more. */
  audit: UseQueryResult<AuditPage>;
  /** Absent for a call outside any task, and for a journal that is erased or damaged. */
  task?: TaskView;
}

/** Reads a journal and follows it. Only the task is polled, which costs little however long the journal is. */
export function useJournal(id: string): Journal {
  const client = useQueryClient();
  const audit = useQuery<AuditPage>({
    queryKey: ['journal', id],
    // Erasure changes past events, so a journal is not cached once it is off the screen.
    gcTime: 0,
    structuralSharing: false,
    refetchOnWindowFocus: false,
    refetchInterval: ({ state }) => !id.startsWith('st-') && !!state.data && 2 * POLL_MS,
    queryFn: async ({ queryKey }) => {
      const known = client.getQueryData<AuditPage>(queryKey)?.events ?? [];
      const query = { after: known.at(-1)?.seq, limit: known.length > 0 ? PAGE.later : PAGE.first };
      const page = await api().request('GET /audit/{id}', { id, query });
      return { ...page, events: page.events.length > 0 ? [...known, ...page.events] : known };
    },
  });
  const task = useGet('GET /state/{id}', {
    id,
    // The gateway may have to load a long journal for this, which must not hold up the first page.
    enabled: id.startsWith('st-') && !!audit.data,
    every: (known) => (known?.status === 'open' || known?.waiting ? POLL_MS : 10 * POLL_MS),
  });

  const { data, refetch, dataUpdatedAt } = audit;
  const isBehind =
    !!data && (data.next !== undefined || (data.verified && (task.data?.seq ?? 0) > (data.events.at(-1)?.seq ?? 0)));
  const taskUpdatedAt = task.dataUpdatedAt;
  useEffect(() => {
    if (isBehind) void refetch({ cancelRefetch: false });
  }, [isBehind, refetch, dataUpdatedAt, taskUpdatedAt]);
  return { audit, task: task.data };
}
