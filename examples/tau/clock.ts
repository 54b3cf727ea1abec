/** A clock that runs on from the time that the airline's policy states. */
export function policyClock(): () => number {
  const offset = Date.parse('2024-05-15T15:00:00-05:00') - Date.now();
  return () => Date.now() + offset;
}
