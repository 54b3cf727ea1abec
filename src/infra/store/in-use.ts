/** Thrown on opening a store that serves only one process, if another process has it open. */
export class StoreInUse extends Error {}
