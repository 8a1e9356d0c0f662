// SPDX-License-Identifier: GPL-2.0-or-later
#include "standin.h"

#include "userspace/platform/socket.h"

/* Its one client is trusted and loses no message, so it checks nothing. */
static void serve(void *context, const void *question, void *answer)
{
	const struct sealed_anchor_message *request = question;
	struct sealed_anchor_message *reply = answer;
	struct sealed_standin *standin = context;

	if (request->call == SEALED_ANCHOR_ACQUIRE)
		standin->value.epoch++;
	if (request->call == SEALED_ANCHOR_ADVANCE)
		sealed_register_decode(request->next, &standin->value);
	sealed_anchor_begin_reply(request, reply, SEALED_ANCHOR_OK);
	sealed_register_encode(&standin->value, reply->value);
	sealed_anchor_add_mac(reply, standin->key);
}

int sealed_standin_link(struct sealed_standin *standin,
			struct sealed_link **link)
{
	return sealed_link_create_local(serve, standin, link);
}
