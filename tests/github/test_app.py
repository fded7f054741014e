def test_installations_and_their_repositories(gh, app, repo):
    [installation] = app.installations()
    assert (installation.account, installation.is_suspended) == ("acme", False)
    assert app.installation(installation.id) == app.installation_of("acme/models") == installation
    assert app.registration().permissions == installation.permissions
    [listed] = app.repositories(installation.id)
    assert (listed.id, listed.full_name, listed.is_archived) == (repo.id, "acme/models", False)
    assert len(gh.calls("GET")) == 5


def test_the_status_of_the_last_webhook_delivery(gh, app, repo):
    assert app.last_delivery_status() is None
    gh.deliver(f"{gh.web_url}/no-such-webhook")
    assert app.last_delivery_status() == 404
