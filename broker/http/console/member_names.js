// Short names for a group's members. An id is mostly a client id and 22 random characters, of which a reader
// needs a few only where several members have one client id.

const RANDOM_PART = /(?<=.)-[\w-]{22}$/s;
const QUOTED_ID = /(?<=')[^']+-[\w-]{22}(?=')/g;

export class MemberNames {
  #members;
  #byClient;

  constructor(members) {
    this.#members = new Map(members.map((member) => [member.memberId, member]));
    this.#byClient = Map.groupBy(members, (member) => member.clientId);
  }

  of(id) {
    const member = this.#members.get(id);
    const client = member?.clientId || id.replace(RANDOM_PART, "");
    const isShared = this.#byClient.get(client)?.length > 1;
    return isShared ? `${client} ${member?.instanceId || `…${id.slice(-5)}`}` : client;
  }

  // The text with names in place of the ids that it quotes.
  within(text) {
    return text.replace(QUOTED_ID, (id) => this.of(id));
  }
}
