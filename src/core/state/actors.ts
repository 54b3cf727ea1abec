/** An actor without its kind: a key's name, or a person's with their role. */
export function holderIn(actor: string): string {
  return actor.slice(actor.indexOf(':') + 1);
}

/** The `key` of the caller that an actor names. */
export function ownerIn(actor: string): string {
  const role = actor.indexOf('#');
  return holderIn(role < 0 ? actor : actor.slice(0, role));
}
