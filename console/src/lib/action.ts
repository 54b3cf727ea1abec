import { useMutation, type UseMutationResult, useQueryClient } from '@tanstack/react-query';
import { useRef } from 'react';

export type Action<Result, Input> = Pick<
  UseMutationResult<Result, Error, Input>,
  'data' | 'error' | 'variables' | 'isPending'
> & {
  run(input: Input): void;
};

/** A mutation that the user starts. Only one runs at a time, and the page's data is refetched after it. */
export function useAction<Result, Input = void>(act: (input: Input) => Promise<Result>): Action<Result, Input> {
  const client = useQueryClient();
  // A second click can come before `isPending` has disabled the button.
  const inFlight = useRef(false);
  const { mutate, data, error, variables, isPending } = useMutation({
    mutationFn: act,
    onSettled: () => {
      inFlight.current = false;
      void client.invalidateQueries();
    },
  });
  const run = (input: Input): void => {
    if (!inFlight.current) mutate(input);
    inFlight.current = true;
  };
  return { run, data, error, variables, isPending };
}
