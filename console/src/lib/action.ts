import { useMutation, type UseMutationResult, useQueryClient } from '@tanstack/react-query';
import { useRef } from 'react';

export type Action<Result, Input> = Pick<
  UseMutationResult<Result, Error, Input>,
  'data' | 'error' | 'variables' | 'isPending'
> & {
  run(input: Input): void;
};

/** Something that a person asks for. It runs once at a time, and the page is read again after it. */
export function useAction<Result, Input = void>(act: (input: Input) => Promise<Result>): Action<Result, Input> {
  const client = useQueryClient();
  // A second click can come before `isPending` has disabled the button.
  const underWay = useRef(false);
  const { mutate, data, error, variables, isPending } = useMutation({
    mutationFn: act,
    onSettled: () => {
      underWay.current = false;
      void client.invalidateQueries();
    },
  });
  const run = (input: Input): void => {
    if (!underWay.current) mutate(input);
    underWay.current = true;
  };
  return { run, data, error, variables, isPending };
}
