// Each command returns its exit code, or throws Error.
#pragma once

#include "client/session/session.h"

namespace pdconv::client {

using Command = int (*)(Session&);

int RunInspect(Session& session);
int RunConvert(Session& session);
int RunVerify(Session& session);
int RunWatch(Session& session);
int RunRecipes(Session& session);
int RunHealth(Session& session);

int RunJobsList(Session& session);
int RunJobsShow(Session& session);
int RunJobsWait(Session& session);
int RunJobsCancel(Session& session);

}  // namespace pdconv::client
