/** An actor without its prefix: `helpdesk` for `token:helpdesk`, and `oidc/ann#support` for `jwt:oidc/ann#support`. */
export function holderIn(actor: string): string {
  return actor.slice(actor.indexOf(':') + 1);
}

/** The `Caller.key` that an actor names: its holder, without a person's role. */
export function ownerIn(actor: string): string {
  const role = actor.indexOf('#');
  return holderIn(role < 0 ? actor : actor.slice(0, role));
}
